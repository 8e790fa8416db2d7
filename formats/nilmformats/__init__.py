"""Definitions of the binary layouts that micronilm stores."""
