"""The game: boards, rules, sources of luck and notation."""
