"""One module a stage. Each takes a graph and returns a new one, and knows roles, not teams."""
