"""The stored format of a model: its schema, its checks and its migrations."""
