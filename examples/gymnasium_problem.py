"""Gymnasium environments under a monitor: one with a transition table, and one without."""

import gymnasium

import monmdp

lake = monmdp.make_problem(gymnasium.make("FrozenLake-v1", is_slippery=False), "ask:cost=0.01")
run = monmdp.train(lake, steps=10_000)
print(f"FrozenLake: optimal return {run.optimal_return:.3f}, learned {run.measures['test_return'][-1]:.3f}")

blackjack = monmdp.tableless("gym/Blackjack-v1", "full-random:rho=0.5")
run = monmdp.train(blackjack, steps=5000, eval_every=5000, eval_episodes=1000)
before, after = run.measures["test_return"]
print(f"Blackjack: sampled return {before:.2f} before training, {after:.2f} after")
