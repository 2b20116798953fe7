"""The policy and value network: its inputs, torch model, weights file and compiled evaluator."""
