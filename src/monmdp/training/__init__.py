"""The one training loop, which knows no algorithm, and what it measures."""

from monmdp.training.measures import MEASURES, checkpoint_steps, reach_and_settle, target_return
from monmdp.training.trainer import Run, Trainer, train

__all__ = ["MEASURES", "Run", "Trainer", "checkpoint_steps", "reach_and_settle", "target_return", "train"]
