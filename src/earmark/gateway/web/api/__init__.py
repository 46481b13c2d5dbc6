"""The routes that need a token, one subject a file. docs/api.md describes them."""
