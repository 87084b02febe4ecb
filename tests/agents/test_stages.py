import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist

from af_agents import AgentError, GraphWarning, make_agent
from af_agents.algorithms.planners.afscq_graph import GraphPlanner, GraphSettings
from af_agents.common.transitions import BoxActions, Transitions
from af_agents.dynamics.inverse_model import Corrector, InverseModel
from af_agents.planning.choice import Choice
from af_agents.planning.graph.reward_model import NeighbourRewards
from af_agents.planning.graph.selection import LeastTriedSelector
from af_agents.planning.graph.value_iteration import dead_end_value, exact_critic, fixed_point
from af_agents.planning.planner import PlanningData
from af_agents.reachability.certificates import Certificate, Witness, conformal_threshold
from af_agents.reachability.glitches import strays
from af_agents.reachability.graph import Graph
from af_agents.reachability.neighbours import Exhaustive, Neighbours
from af_agents.reachability.nodes import Nodes
from af_agents.training.critics import lambda_returns
from af_agents.training.networks import MLP
from af_agents.training.policies import DeterministicPolicy
from af_datasets import Grounding, load_arrays
from helpers import data_of, fully_labelled


def transitions_of(data):
    return Transitions.of(data, data.observations.astype(float))


def walks(seed, episodes=10, steps=20):
    return transitions_of(
        data_of(list(np.random.default_rng(seed).normal(size=(episodes, steps, 2)).cumsum(axis=1)))
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_stray_state_is_no_node_and_leaves_no_hole(seed):
    rng = np.random.default_rng(seed)
    places = rng.uniform(size=(20, 50, 2))
    places[3, 7] = 5
    transitions = transitions_of(data_of(list(places)))
    astray = strays(transitions)
    nodes = Nodes.spread_over(transitions, 0.2, rng, 1000, astray)
    assert 3 * 50 + 7 in astray
    assert len(astray) < 50
    assert not np.isin(nodes.rows, astray).any()
    others = np.delete(transitions.latents, astray, axis=0)
    assert cdist(others, nodes.latents).min(axis=1).max() <= 0.2 * transitions.step


@given(scores=st.lists(st.floats(0, 1), min_size=25, max_size=60), delta=st.floats(0.05, 0.95))
def test_a_conformal_threshold_rejects_at_most_delta_of_exchangeable_scores(scores, delta):
    scores = np.array(scores)
    rejected = [
        score > conformal_threshold(np.delete(scores, left_out), delta)
        for left_out, score in enumerate(scores)
    ]
    assert np.mean(rejected) <= delta + 1e-12


def test_too_few_scores_for_delta_is_an_error():
    with pytest.raises(AgentError, match="too few"):
        conformal_threshold(np.arange(5.0), 0.1)


@pytest.mark.parametrize("delta", [0.1, 0.3])
def test_delta_bounds_false_negatives_on_fresh_episodes(delta):
    rng = np.random.default_rng(0)
    known, fresh = transitions_of(load_arrays("af/point-maze/diverse-v0")).split(0.3, rng)
    data = load_arrays("af/point-maze/diverse-v0")
    planning = PlanningData(
        data, Grounding.absent(data), known, Choice(networks=False, momentum=False), rng, False
    )
    certificate = GraphPlanner(GraphSettings(delta=delta), planning).certificate()
    assert delta / 3 < 1 - certificate.accepts(fresh.states, fresh.next_states).mean() <= delta + 0.02


@given(seed=st.integers(0, 99), share=st.floats(0.01, 0.99))
def test_calibration_holds_out_whole_episodes(seed, share):
    training, held_out = walks(seed).split(share, np.random.default_rng(seed))
    assert set(training.episode_ids).isdisjoint(held_out.episode_ids)
    assert 0 < len(held_out.rows) == 190 - len(training.rows) < 190


@given(seed=st.integers(0, 99), spacing=st.floats(0.1, 2))
def test_nodes_are_apart_and_cover_the_data(seed, spacing):
    transitions = walks(seed)
    nodes, radius = (
        Nodes.spread_over(transitions, spacing, np.random.default_rng(seed), 999),
        spacing * transitions.step,
    )
    assert pdist(nodes.latents).min() > radius >= cdist(transitions.latents, nodes.latents).min(axis=1).max()


def test_value_iteration_gives_the_discounted_return_of_the_shortest_way():
    transitions = transitions_of(
        data_of([np.array([[0.0], [1.0], [1.9], [2.7]])], rewards=[0, 0, 1], terminated=True)
    )
    graph = Graph(Nodes.spread_over(transitions, 0, np.random.default_rng(0), 999), k=2, certificate=None)
    assert exact_critic(graph, transitions, discount=0.5).onward == pytest.approx([0.125, 0.25, 0.5, 0])


def test_a_goals_reward_never_leaks_onto_an_edge_that_goes_on():
    transitions = transitions_of(data_of([np.array([[0.0], [1.0], [2.0]])], rewards=[0, 1], terminated=True))
    rewards = NeighbourRewards.fit(transitions, neighbours=3)
    assert rewards(np.ones((2, 1)), np.full((2, 1), 1.99), np.array([False, True])).tolist() == [0, 1]


@pytest.mark.parametrize(("is_progress", "expected"), [(True, [-0.01, 2.99, -3.01]), (False, [1, 1, 1])])
def test_an_untried_round_trip_earns_nothing_where_progress_is_paid(is_progress, expected):
    places = np.array([0.0, 1, 2, 3, 2, 1] * 50 + [0])[:, None]
    moves = np.diff(places[:, 0])
    # A bonus for any move that touches an end is no rise of a potential.
    paid = moves - 0.01 if is_progress else (np.abs(places[1:, 0] - moves / 2 - 1.5) > 0) * 1.0
    rewards = NeighbourRewards.fit(transitions_of(data_of([places], rewards=paid)), neighbours=1)
    starts, ends = np.array([[3.0], [0], [3]]), np.array([[3.0], [3], [0]])
    assert rewards(starts, ends, np.zeros(3, dtype=bool)) == pytest.approx(expected)


@given(values=st.lists(st.floats(-1, 1), min_size=1, max_size=8))
def test_a_restless_choice_starts_with_the_best_and_comes_to_every_edge(values):
    chooser, targets = LeastTriedSelector(step=1.0), np.arange(1.0, len(values) + 1)[:, None]
    choices = [chooser.choose(np.zeros(1), targets, np.array(values)) for _ in range(2 * len(values))]
    assert choices[0] == np.argmax(values)
    assert set(choices) == set(range(len(values)))


def test_without_a_certified_successor_the_agent_imitates_and_counts_it():
    data = data_of([np.arange(10.0)[:, None]] * 5)
    agent = make_agent("afscq")
    agent.fit(data, fully_labelled(data, [1] * len(data), 2), seed=0)
    assert agent.act(np.array([3.0])) == 1
    assert agent.report()["fallback_steps"] == 0
    assert len(agent.successors(np.array([-50.0]))) == 0
    assert agent.act(np.array([-50.0])) == 1
    assert (agent.report()["fallback_steps"], agent.report()["steps"]) == (1, 2)


@given(seed=st.integers(0, 999), terminated=st.booleans(), mean=st.sampled_from([-1, 0, 1]))
def test_sweeping_only_what_rose_finds_plain_value_iterations_values(seed, terminated, mean):
    rng = np.random.default_rng(seed)
    transitions = transitions_of(
        data_of(list(rng.normal(size=(6, 6, 2))), rng.normal(mean, 1, 30).round(), terminated)
    )
    graph = Graph(
        Nodes.spread_over(transitions, 0, rng, 999),
        k=4,
        certificate=Certificate(Witness.of(transitions), 1.0),
    )
    critic, (sources, targets) = exact_critic(graph, transitions, discount=0.9), graph.edges
    rewards = critic.rewards(
        graph.nodes.latents[sources], graph.nodes.latents[targets], graph.nodes.terminal[targets]
    )
    dead_end = dead_end_value(transitions, 0.9)
    plain = fixed_point(
        lambda values: graph.best_values(rewards + 0.9 * values[targets], dead_end), len(graph.nodes)
    )
    assert critic.onward == pytest.approx(0.9 * plain, abs=1e-5)


@given(seed=st.integers(0, 99), count=st.integers(1, 40), k=st.integers(1, 50))
def test_exhaustive_search_gives_the_nearest_in_order(seed, count, k):
    points, queries = np.split(np.random.default_rng(seed).normal(size=(count + 5, 3)), [count])
    assert np.array_equal(
        Exhaustive(points).search(queries, k)[1], cdist(queries, points).argsort(axis=1)[:, :k]
    )


def test_approximate_retrieval_copes_with_repeated_points_and_no_queries():
    points = np.eye(12)[np.arange(3000) % 3]
    index = Neighbours(points)
    assert not index.distances(points[:6], 4).any()
    assert index.nearest(points[:0], 4).shape == (0, 4)


def test_approximate_retrieval_finds_most_true_neighbours():
    points = load_arrays("af/half-cheetah/diverse-v0", steps=12_000).observations.astype(float)
    found = Nodes(np.arange(len(points)), points, np.zeros(len(points), dtype=bool)).nearest(points[::60], 32)
    true = cdist(points[::60], points).argsort(axis=1)[:, :32]
    assert np.mean([len(set(own) & set(exact)) for own, exact in zip(found, true, strict=True)]) >= 0.9 * 32


@given(seed=st.integers(0, 99), trace=st.floats(0, 1), terminated=st.booleans())
def test_lambda_returns_match_their_recursion(seed, trace, terminated):
    rng = np.random.default_rng(seed)
    data = data_of([rng.normal(size=(length, 1)) for length in (2, 9, 4)], rng.normal(size=12), terminated)
    values, wanted = rng.normal(size=15), np.zeros(12)
    for step in reversed(range(12)):
        onward = values[data.rows[step] + 1] * ~data.terminations[step]
        if step + 1 not in data.episode_bounds:
            onward += trace * (wanted[step + 1] - onward)
        wanted[step] = data.rewards[step] + 0.9 * onward
    assert lambda_returns(transitions_of(data), values, 0.9, trace) == pytest.approx(wanted)


def test_a_disconnected_graph_is_reported():
    data = data_of([np.arange(10.0)[:, None], 100 + np.arange(10.0)[:, None]] * 5)
    with pytest.warns(GraphWarning, match="largest of its 2 components holds 50%"):
        make_agent("afscq").fit(data, fully_labelled(data, [1] * len(data), 2), seed=0)


@pytest.mark.parametrize("value", ["exact", "neural", "myopic"])
def test_with_an_empty_graph_every_critic_imitates_the_logs(value):
    data = data_of([np.arange(10.0)[:, None]] * 10)
    agent = make_agent("afscq", value=value, certificate="residual", threshold=0, model_steps=5)
    with pytest.warns(GraphWarning, match="is empty"):
        agent.fit(data, fully_labelled(data, [1] * len(data), 2), seed=0)
    assert (agent.act(data.observations[0]), agent.fell_back()) == (1, True)


def test_the_correction_cancels_a_steady_bias_of_the_inverse_model():
    # The world moves by the action, and the model infers 0.1 too little.
    inverse = InverseModel(
        MLP([np.array([[0.0], [1.0]])], [np.array([-0.1])]), BoxActions(-np.ones(1), np.ones(1))
    )
    policy = DeterministicPolicy(MLP([np.zeros((1, 1))], [np.array([0.4])]), inverse.actions)
    corrected, place, moves = Corrector(inverse, 1.0).around(policy), np.zeros(1), []
    for _ in range(3):
        moves.append(corrected(place).item())
        place = place + moves[-1]
    assert moves == pytest.approx([0.4, 0.5, 0.5], abs=0.005)
