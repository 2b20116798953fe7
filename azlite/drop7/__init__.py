"""The game: boards, rules, sources of luck, notation, and files of rounds and recorded games."""
