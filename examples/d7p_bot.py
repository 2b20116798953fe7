"""A whole D7P program, which needs nothing from azlite. It plays the lowest column.

azlite evaluate play --player "d7p:python examples/d7p_bot.py"
"""

import sys

board = ""
for line in sys.stdin:
    match line.split():
        case ["d7p"]:
            print("id name Lowest column", "id family example", "id public-information true", sep="\n")
            print("d7pok")
        case ["isready"]:
            print("readyok")
        case ["position", "startpos", *_]:
            board = "0" * 42 + "8" * 7
        case ["position", *words]:
            board = words[words.index("board") + 1]
        case ["go"]:
            column = max(range(7), key=lambda column: board[column::7].count("0"))
            print("bestmove", column if board[column] == "0" else "none")
        case ["quit"]:
            break
    sys.stdout.flush()
