"""The JSON API, one subject a file. docs/api.md describes them."""
