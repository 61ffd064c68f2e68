"""Each function that `bench.worker` can run takes a Workload and yields Rows."""
