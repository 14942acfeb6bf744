"""Pretrained models: finding their files, loading them and feeding them photos and titles."""
