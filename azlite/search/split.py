"""One search that many threads can share, and whose answer does not depend on how many do.

Each position one move below the root is a *branch*, and belongs to a shard. The search goes in *epochs*.
The leading thread hands out visits to the branches by PUCT, as if their values would not change. All
threads then take shards and make those visits. Last, the leader takes in what the branches are now worth.
"""

from typing import Any, NamedTuple

import numpy as np

from azlite.compiler.fields import load_all
from azlite.compiler.kernels import inline, kernel
from azlite.compiler.machine import add_to_counter, give_way, nanoseconds, read_counter, set_counter
from azlite.compiler.vectors import aligned_zeros, to_bits
from azlite.contract.keys import derive_key
from azlite.contract.mechanics import STRATA, load_position
from azlite.contract.model import Guide
from azlite.search.driver import begin_search, finish_visit, report_analysis, trusted_best
from azlite.search.events import next_event, revalue
from azlite.search.merging import merge_known_states
from azlite.search.outcomes import next_outcome, wants_more_outcomes
from azlite.search.puct import Plan, back_up, best_value, descend_from, select_action
from azlite.search.settings import SHARDS
from azlite.search.shards import NO_BRANCH, TOP, Grove, clear, make_room, spent_by, tree_of
from azlite.search.tree import GAME_OVER, ROOT, UNSEARCHED, Tree

_NO_LIMIT, _NEVER = 1 << 56, (1 << 63) - 1
# An epoch adds a share to the visits so far, within these bounds.
_EPOCH_SHARE, _FEWEST_VISITS, _MOST_VISITS = 1 / 8, 16, 8192
# Times the usual constant. An action's value rises as it is searched, so one that falls behind tends to
# stay there. Wider search at the root and deeper search below it make up for the lines that cannot meet.
_ROOT_EXPLORATION, _BRANCH_EXPLORATION = 2.0, 0.5
_PAUSE_NANOSECONDS = 20_000_000
# The counters of `Team.signals`.
_UNCLAIMED, _UNFINISHED, FAILED = range(3)

_COURSE = np.dtype(
    [(name, "<i8") for name in ("budget", "began", "deadline", "visits", "branches", "next_shard")]
)


class Team(NamedTuple):
    """All that the threads of one search share."""

    grove: Grove
    course: np.ndarray
    """One record: the search's limits, and how far it has come."""
    queue: np.ndarray
    """The shards that have visits to make in this epoch. The busiest is last, and is claimed first."""
    signals: np.ndarray


def new_team(grove: Grove) -> Team:
    return Team(grove, np.zeros(1, _COURSE), np.zeros(SHARDS, np.int64), aligned_zeros(8, np.int64))


def split_plan(plan: Plan) -> Plan:
    """The one that `lead` and `assist` take."""
    return plan._replace(exploration=_BRANCH_EXPLORATION * plan.exploration)


@kernel
def lead(
    team: Team,
    guide: Guide,
    plan: Plan,
    positions: np.ndarray,
    analyses: np.ndarray,
    index: int,
    limits: tuple[int, int, int],
    is_new: bool,
) -> bool:
    """Search a position for a while. Returns whether its analysis is done, and otherwise wants another call.

    `limits` are the evaluations, the nanoseconds or 0 for any time, and the seed.
    """
    grove, pause = team.grove, nanoseconds() + _PAUSE_NANOSECONDS
    if is_new:
        _begin(team, guide, plan, positions[index], limits)
    while True:
        visits = _next_epoch_size(team)
        if visits == 0:
            break
        if nanoseconds() > pause:
            return False
        _hand_out(team, guide, plan, visits)
        count = _queue_shards(team)
        set_counter(team.signals, _UNFINISHED, count)
        set_counter(team.signals, _UNCLAIMED, count)
        while read_counter(team.signals, _UNFINISHED):
            if read_counter(team.signals, FAILED):
                return False
            _serve_a_shard(team, guide, plan)
        _take_in(team, plan, count)
    top = tree_of(grove, TOP)
    top.progress[0]["action"] = trusted_best(top.decisions[ROOT])
    report_analysis(plan.game, top, analyses[index])
    for shard in range(SHARDS):
        analyses[index]["evaluations"] += grove.pool.progress[shard, 0]["evaluations"]
    return True


@kernel
def assist(team: Team, guide: Guide, plan: Plan, dismissed: np.ndarray) -> None:
    """Serve shards until the counter `dismissed` is set. The leader never waits for a thread to turn up."""
    while not read_counter(dismissed, 0):
        _serve_a_shard(team, guide, plan)


@inline
def _begin(team: Team, guide: Guide, plan: Plan, position: Any, limits: tuple[int, int, int]) -> None:
    """Open the root, which is branch 0 and the top's only one."""
    grove, course, (evaluations, allowed, seed) = team.grove, team.course[0], limits
    course["began"] = nanoseconds()
    course["budget"], course["deadline"] = evaluations, course["began"] + allowed if allowed else _NEVER
    course["visits"], course["branches"], course["next_shard"] = 1, 1, 0
    clear(grove)
    make_room(grove, TOP)
    top, root = tree_of(grove, TOP), grove.branches[ROOT]
    state, event = load_position(plan.game, position)
    begin_search(plan.game, top, state, event, _NO_LIMIT, seed, 0.0)
    progress = top.progress[0]
    root["state"], root["event"], root["key"] = ROOT, progress["root_event"], progress["key"]
    root["decision"], root["shard"] = UNSEARCHED, TOP
    _visit_root(team, guide, plan)
    for shard in range(SHARDS):
        # Each goes on as a search that has had its first visit.
        other = grove.pool.progress[shard, 0]
        other["visits"], other["stakes"], other["budget"] = 1, progress["stakes"], _NO_LIMIT
    progress["stakes"] *= _ROOT_EXPLORATION / _BRANCH_EXPLORATION


@inline
def _visit_root(team: Team, guide: Guide, plan: Plan) -> None:
    team.grove.branches[ROOT]["visits"] = 1
    _visit_branch(team.grove, guide, plan, ROOT, _NO_LIMIT, _NEVER)


@inline
def _evaluations_left(team: Team) -> int:
    left = team.course[0]["budget"]
    for shard in range(len(team.grove.shards)):
        left -= spent_by(team.grove, shard)
    return left


@inline
def _next_epoch_size(team: Team) -> int:
    """In visits, and no more than seem to fit in what is left of either budget. 0 ends the search."""
    course = team.course[0]
    visits, budget = course["visits"], course["budget"]
    used = 1 - _evaluations_left(team) / budget
    if course["deadline"] != _NEVER:
        used = max(used, (nanoseconds() - course["began"]) / (course["deadline"] - course["began"]))
    if used >= 1:
        return 0
    wanted = min(visits * _EPOCH_SHARE, visits * (1 - used) / used, _MOST_VISITS)
    # Where every line ends the game, visits go on but evaluations do not.
    return min(max(int(wanted), _FEWEST_VISITS), budget - visits)


@inline
def _hand_out(team: Team, guide: Guide, plan: Plan, visits: int) -> None:
    """Take each visit as far as a branch. One that samples the root's step again is made at once."""
    grove, course = team.grove, team.course[0]
    top = tree_of(grove, TOP)
    root, progress = top.decisions[ROOT], top.progress[0]
    limit = spent_by(grove, TOP) + _evaluations_left(team)
    for _ in range(visits):
        course["visits"] += 1
        action = select_action(root, plan, progress["stakes"])
        if wants_more_outcomes(root, action, plan.visits_per_outcome):
            _visit_root(team, guide, plan)
            if spent_by(grove, TOP) >= limit:
                return
            continue
        root["visits"][action] += 1
        turn, node = next_outcome(top, root, action)
        if node == GAME_OVER:
            continue
        state = top.states[node]
        event = next_event(plan.game, state, progress["key"], turn)
        if state["decisions"][event] == UNSEARCHED:
            _add_branch(team, top, action, node, event)
        branch = grove.branches[state["decisions"][event]]
        shard = grove.shards[branch["shard"]]
        if branch["visits"] == 0:
            branch["next"], shard["first_branch"] = shard["first_branch"], state["decisions"][event]
        branch["visits"] += 1
        shard["visits"] += 1


@inline
def _add_branch(team: Team, top: Tree, action: int, node: int, event: int) -> None:
    course, state = team.course[0], top.states[node]
    branch = team.grove.branches[course["branches"]]
    state["decisions"][event] = course["branches"]
    state["events_searched"] += 1
    course["branches"] += 1
    branch["state"], branch["event"], branch["decision"], branch["visits"] = node, event, UNSEARCHED, 0
    branch["key"] = derive_key(top.progress[0]["key"], event + 1)
    # Lines meet only within a shard, so a state's branches stay together unless it is much of its action.
    root = top.decisions[ROOT]
    first, count, same = root["first_outcome"][action], min(root["outcomes"][action], STRATA), 0
    for outcome in range(first, first + count):
        same += top.outcomes[outcome] == node
    if state["events_searched"] == 1 or same * STRATA > count:
        state["place"] = course["next_shard"]
        course["next_shard"] = (course["next_shard"] + 1) % SHARDS
    branch["shard"] = state["place"]


@inline
def _queue_shards(team: Team) -> int:
    """Allow each shard its share of the evaluations that are left. Returns how many are in the queue."""
    shards, queue, left = team.grove.shards, team.queue, _evaluations_left(team)
    visits = count = 0
    for index in range(SHARDS):
        visits += shards[index]["visits"]
    for index in range(SHARDS):
        if shards[index]["visits"]:
            shards[index]["allowance"] = left * shards[index]["visits"] // visits
            place, count = count, count + 1
            while place and shards[queue[place - 1]]["visits"] > shards[index]["visits"]:
                queue[place], place = queue[place - 1], place - 1
            queue[place] = index
    return count


@inline
def _serve_a_shard(team: Team, guide: Guide, plan: Plan) -> None:
    grove, signals = team.grove, team.signals
    ticket = add_to_counter(signals, _UNCLAIMED, -1) if read_counter(signals, _UNCLAIMED) > 0 else 0
    if ticket <= 0:
        give_way()
        return
    index = team.queue[ticket - 1]
    shard = grove.shards[index]
    branch, limit = shard["first_branch"], spent_by(grove, index) + shard["allowance"]
    while branch != NO_BRANCH:
        _visit_branch(grove, guide, plan, branch, limit, team.course[0]["deadline"])
        branch = grove.branches[branch]["next"]
    add_to_counter(signals, _UNFINISHED, -1)


@kernel
def _visit_branch(grove: Grove, guide: Guide, plan: Plan, index: int, limit: int, deadline: int) -> None:
    """Make its visits one after another, which keeps it in the cache."""
    branch = grove.branches[index]
    shard, decision = grove.shards[branch["shard"]], branch["decision"]
    for _ in range(branch["visits"]):
        if spent_by(grove, branch["shard"]) > limit or (deadline != _NEVER and deadline < nanoseconds()):
            break
        make_room(grove, branch["shard"])
        tree = tree_of(grove, branch["shard"])
        progress = tree.progress[0]
        states, outcomes = progress["states"], progress["outcomes"]
        descend_from(tree, guide, plan, branch["state"], branch["event"], branch["key"], decision)
        merge_known_states(tree, plan, grove.pool.seen[shard["table_start"] : shard["table_end"]], states)
        shard["states"] += progress["states"] - states
        shard["outcomes"] += progress["outcomes"] - outcomes
        guide.evaluate(tree.states, tree.waiting[: progress["waiting"]])
        finish_visit(tree, plan)
        decision = tree.path[0]["decision"]
    branch["decision"], branch["visits"] = decision, 0


@inline
def _take_in(team: Team, plan: Plan, count: int) -> None:
    grove, top = team.grove, tree_of(team.grove, TOP)
    for place in range(count):
        shard = grove.shards[team.queue[place]]
        while shard["first_branch"] != NO_BRANCH:
            branch = grove.branches[shard["first_branch"]]
            if branch["decision"] != UNSEARCHED:
                node, found = branch["state"], best_value(top.decisions[branch["decision"]])
                top.worths[node] = revalue(
                    plan.game, top.states[node], branch["event"], found, plan.shared_surprise
                )
            shard["first_branch"] = branch["next"]
        shard["visits"] = 0
    top.path[0]["actions"] = to_bits(load_all(top.decisions[ROOT]["visits"]) > 0)
    back_up(top, plan)
