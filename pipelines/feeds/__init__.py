"""Reading merchants' feeds into products and their photo references."""
