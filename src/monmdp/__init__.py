"""Reinforcement learning when the reward is only sometimes seen (Monitored MDPs)."""
