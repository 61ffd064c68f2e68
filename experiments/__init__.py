"""The paper's experiments and the presets' figures. See docs/accuracy.md."""
