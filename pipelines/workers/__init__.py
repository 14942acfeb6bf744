"""The parts of the stages that run in Ray's actors and tasks, and so may import torch."""
