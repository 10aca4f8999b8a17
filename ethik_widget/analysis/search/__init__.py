"""The worst shift and the breaking point."""
