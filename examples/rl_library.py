"""An ordinary learner, which takes each hidden reward for 0, on a problem with hidden cacti."""

import gymnasium
import numpy as np

import monmdp

envs = gymnasium.make_vec("monmdp:MonMDP-v0", 256, env="bottleneck", monitor="full-random")
q = np.zeros((envs.single_observation_space.n, envs.single_action_space.n))
state, _ = envs.reset(seed=0)
envs.action_space.seed(0)
playing = np.ones(envs.num_envs, bool)
for _ in range(2000):
    action = envs.action_space.sample()
    following, reward, terminated, truncated, _ = envs.step(action)
    target = reward + 0.99 * q[following].max(axis=1) * ~terminated
    q[state[playing], action[playing]] = target[playing]
    state, playing = following, ~(terminated | truncated)  # the next step of the others only resets them

solution = monmdp.solve(envs.unwrapped.problem)
best = q == q.max(axis=1, keepdims=True)
learned = solution.evaluate(best / best.sum(axis=1, keepdims=True)).test_return
print(f"Q-learning returns {learned:.3f}, and the cautious policy {solution.optimal_return:.3f}")
