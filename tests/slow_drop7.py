"""The rules, written the obvious way on lists, to compare the bit planes with.

A board here is seven columns, each a list of digits from the bottom up.
"""

import math

from hypothesis import strategies as st


def from_text(text):
    return [[int(digit) for digit in text[column::7][::-1] if digit != "0"] for column in range(7)]


def to_text(columns):
    return "".join(
        str(stack[row]) if row < len(stack) else "0" for row in range(6, -1, -1) for stack in columns
    )


def row_run(columns, column, row):
    left = right = column
    while left > 0 and len(columns[left - 1]) > row:
        left -= 1
    while right < 6 and len(columns[right + 1]) > row:
        right += 1
    return range(left, right + 1)


def ripe(columns):
    return {
        (column, row)
        for column, stack in enumerate(columns)
        for row, digit in enumerate(stack)
        if digit in (len(stack), len(row_run(columns, column, row)))
    }


def neighbours(column, row):
    return {(column - 1, row), (column + 1, row), (column, row - 1), (column, row + 1)}


def cascade(columns, reveals, waves):
    """Run waves in place, adding [depth, vanished, revealed] to `waves`. Returns the points."""
    points = 0
    while vanishing := ripe(columns):
        revealed = 0
        for row in range(6, -1, -1):
            for column, stack in enumerate(columns):
                hits = len(neighbours(column, row) & vanishing)
                if row < len(stack) and stack[row] >= 8 and hits:
                    if stack[row] == 8 and hits == 1:
                        stack[row] = 9
                    else:
                        stack[row] = next(reveals)
                        revealed += 1
        for column, row in sorted(vanishing, reverse=True):
            del columns[column][row]
        waves.append([len(waves) + 1, len(vanishing), revealed])
        points += len(vanishing) * math.floor(7 * len(waves) ** 2.5)
    return points + (0 if any(columns) else 70_000)


def play(text, disc, rise, column, reveals):
    columns, waves = from_text(text), []
    columns[column].append(disc)
    gain = cascade(columns, reveals, waves)
    rise -= 1
    if rise == 0 and all(len(stack) < 7 for stack in columns):
        columns = [[8, *stack] for stack in columns]
        gain += 17_000 + cascade(columns, reveals, waves)
        rise = 5
    over = rise == 0 or all(len(stack) == 7 for stack in columns)
    return {"score_delta": gain, "waves": waves, "board": to_text(columns), "rise": rise, "game_over": over}


@st.composite
def resting_boards(draw):
    """Boards with a legal column and nothing ripe, from empty to nearly full."""
    lowest = draw(st.integers(0, 6))
    columns = [draw(st.lists(st.integers(1, 9), min_size=lowest, max_size=7)) for _ in range(7)]
    del columns[draw(st.integers(0, 6))][6:]
    for column, row in ripe(columns):
        columns[column][row] = 8
    return to_text(columns)
