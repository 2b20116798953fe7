"""The hand-written phase utility, the policy that searches it, and the probe prior."""
