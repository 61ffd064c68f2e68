"""Times efv beside its peers. See docs/performance.md."""
