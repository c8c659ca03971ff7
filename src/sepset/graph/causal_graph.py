"""Graph queries by node name. Each method delegates to the module that implements its algorithm."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, Self

from sepset.graph.acyclic_orientations import find_acyclic_orientation, iter_acyclic_orientations
from sepset.graph.adjustment import Verdict
from sepset.graph.ancestral import compute_mag_edges, compute_pag_edges
from sepset.graph.edges import TO_CHILD, TO_PARENT, Edge
from sepset.graph.equivalence import compute_cpdag, iter_extensions
from sepset.graph.mixed_graph import MixedGraph
from sepset.graph.optimal_adjustment import find_optimal_set
from sepset.graph.partial_adjustment import create_adjustment_problem
from sepset.graph.paths import Path, Separation, explain_separation, find_open_path
from sepset.graph.separators import (
    Independence,
    NodeSet,
    find_markov_blanket,
    find_separator,
    iter_independencies,
)
from sepset.graph.subgraphs import build_subgraph, find_nodes_within
from sepset.graph.syntax import format_node_statement, quote_name
from sepset.runtime.errors import InputError
from sepset.runtime.formatting import format_names
from sepset.runtime.validation import Names, check_choice, check_count

MAX_REPR_EDGES = 12


class CausalGraph(MixedGraph):
    """An immutable causal graph with all graphical queries. `sepset.Graph` adds I/O."""

    def edges_between(self, a: str, b: str) -> tuple[Edge, ...]:
        """Return the edges between two nodes, in either direction.

        Args:
            a: A node name.
            b: Another node name.

        Returns:
            The edges, or an empty tuple if `a` and `b` are nonadjacent.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b").edges_between("b", "a")
            (Edge(source='a', target='b', kind='->'),)
        """
        a_index, b_index = self.get_indices([a, b])
        return self.get_edges_by_index(a_index, b_index)

    def parents(self, nodes: Names) -> frozenset[str]:
        """Return the parents of `nodes`.

        Args:
            nodes: One name or a collection of names.

        Returns:
            The nodes with a `->` edge into any of `nodes`.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b -> c").parents("c")
            frozenset({'b'})
        """
        return self.get_names(self.reachability.get_neighbors(self.get_indices(nodes), TO_PARENT))

    def children(self, nodes: Names) -> frozenset[str]:
        """Return the children of `nodes`.

        Args:
            nodes: One name or a collection of names.

        Returns:
            The nodes with a `->` edge from any of `nodes`.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b -> c").children("a")
            frozenset({'b'})
        """
        return self.get_names(self.reachability.get_neighbors(self.get_indices(nodes), TO_CHILD))

    def ancestors(self, nodes: Names) -> frozenset[str]:
        """Return the ancestors of `nodes`.

        Args:
            nodes: One name or a collection of names.

        Returns:
            The nodes with a directed path to any of `nodes`, excluding `nodes`.

        Example:
            >>> from sepset import Graph
            >>> sorted(Graph.parse("a -> b -> c").ancestors("c"))
            ['a', 'b']
        """
        indices = self.get_indices(nodes)
        ancestors = self.reachability.find_reachable(indices, TO_PARENT)
        return self.get_names(ancestors.difference(indices))

    def descendants(self, nodes: Names) -> frozenset[str]:
        """Return the descendants of `nodes`.

        Args:
            nodes: One name or a collection of names.

        Returns:
            The nodes with a directed path from any of `nodes`, excluding `nodes`.

        Example:
            >>> from sepset import Graph
            >>> sorted(Graph.parse("a -> b -> c").descendants("a"))
            ['b', 'c']
        """
        indices = self.get_indices(nodes)
        descendants = self.reachability.find_reachable(indices, TO_CHILD)
        return self.get_names(descendants.difference(indices))

    def subgraph(self, nodes: Names) -> Self:
        """Return the induced subgraph. Paths through other nodes are dropped, not marginalized.

        Args:
            nodes: One name or a collection of names.

        Returns:
            The graph of `nodes` and the edges among them.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b -> c -> d").subgraph(["a", "b", "d"])
            <Graph dag, 3 nodes: a -> b>
        """
        return build_subgraph(self, self.get_names(self.get_indices(nodes)))

    def neighborhood(self, nodes: Names, *, radius: int = 1) -> Self:
        """Return the subgraph around `nodes`, to view a part of a large graph.

        Args:
            nodes: One name or a collection of names.
            radius: The maximum number of edges, of any kind or direction, from one of `nodes`.

        Returns:
            The induced subgraph.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b -> c -> d").neighborhood("b")
            <Graph dag, 3 nodes: a -> b; b -> c>
        """
        check_count("radius", radius, minimum=0)
        centers = self.get_names(self.get_indices(nodes))
        return build_subgraph(self, find_nodes_within(self, centers, radius))

    def d_separated(self, x: Names, y: Names, given: Names = ()) -> bool:
        """Test d-separation, or m-separation in a graph with bidirected edges.

        A path is blocked by a non-collider in `given`, or by a collider (`-> m <-`) that is not in
        `given` and has no descendant in `given`.

        Args:
            x: One name or a collection of names.
            y: One name or a collection of names.
            given: The conditioning set. The graph's selection variables are always added.

        Returns:
            True if `given` blocks every path between `x` and `y`. For a graph of kind "partial",
            True means that it does so in every DAG that the graph represents.

        Raises:
            InputError: A name is unknown, the sets overlap, or the graph is cyclic.

        Example:
            >>> from sepset import Graph
            >>> graph = Graph.parse("rain -> wet <- sprinkler; wet -> slippery")
            >>> graph.d_separated("rain", "sprinkler")
            True
            >>> graph.d_separated("rain", "sprinkler", given=["slippery"])
            False

        Reference:
            Shachter (1998), "Bayes-Ball: The Rational Pastime".
        """
        return self.separation_graph.reachability.is_separated(*self.resolve_query(x, y, given))

    def d_separated_many(self, queries: Iterable[Sequence[Names]]) -> list[bool]:
        """Evaluate a batch of `d_separated` queries in one compiled call.

        Args:
            queries: Tuples (x, y) or (x, y, given).

        Returns:
            The result of each query, in order.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b -> c").d_separated_many([("a", "c"), ("a", "c", "b")])
            [False, True]
        """
        resolved_queries = []
        for query in queries:
            if not isinstance(query, list | tuple) or len(query) not in (2, 3):
                raise InputError(f"A query is (x, y) or (x, y, given), not {query!r}.")
            resolved_queries.append(self.resolve_query(*query))
        return self.separation_graph.reachability.are_separated(resolved_queries)

    def open_path(self, x: Names, y: Names, given: Names = ()) -> Path | None:
        """Find a shortest d-connecting path.

        Args:
            x: One name or a collection of names.
            y: One name or a collection of names.
            given: The conditioning set.

        Returns:
            The path from `x` to `y` as a tuple of names, or None if they are d-separated.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b <- c").open_path("a", "c", given="b")
            <Path a -> b <- c>

        Reference:
            Shachter (1998), "Bayes-Ball: The Rational Pastime".
        """
        return find_open_path(self, self.resolve_query(x, y, given))

    def explain(self, x: Names, y: Names, given: Names = (), *, limit: int = 10) -> Separation:
        """Evaluate a d-separation query, with one open path or at most `limit` blocked paths."""
        check_count("limit", limit, minimum=0)
        return explain_separation(self, self.resolve_query(x, y, given), limit)

    def separator(
        self,
        x: Names,
        y: Names,
        *,
        kind: Literal["minimal", "smallest"] = "minimal",
        include: Names = (),
        exclude: Names = (),
    ) -> NodeSet | None:
        """Find a set of observed nodes that d-separates `x` and `y`.

        Args:
            x: One name or a collection of names.
            y: One name or a collection of names.
            kind: "minimal" for a set with no removable node, or "smallest" for minimum size.
            include: The nodes that the set must contain.
            exclude: The nodes that the set must not contain.

        Returns:
            The separating set, which can be empty, or None if none exists.

        Raises:
            InputError: A node in `include` is latent or in `exclude`.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("x <- z -> y").separator("x", "y")
            {z} (minimal)

        Reference:
            van der Zander, Liśkiewicz and Textor (2019), "Separators and adjustment sets in causal
            graphs: Complete criteria and an algorithmic framework".
        """
        check_choice("kind of separator", kind, ("minimal", "smallest"))
        query = self.resolve_query(x, y, include)
        excluded_nodes = self.latent_indices.union(self.get_indices(exclude))
        excluded_nodes = excluded_nodes.difference(self.selected_indices)
        if conflicting_nodes := excluded_nodes.intersection(query[2]):
            names = format_names(self.get_names(conflicting_nodes))
            raise InputError(f"include contains {names}, which is latent or in exclude.")
        separator = find_separator(
            self.separation_graph.reachability, query, excluded_nodes, smallest=kind == "smallest"
        )
        if separator is None:
            return None
        return NodeSet(self.get_names(separator) - self.selected, kind)

    def markov_blanket(self, nodes: Names) -> frozenset[str]:
        """Find the Markov blanket of `nodes` among the observed nodes.

        Args:
            nodes: One name or a collection of names.

        Returns:
            The smallest observed set that d-separates `nodes` from all other observed nodes.

        Example:
            >>> from sepset import Graph
            >>> sorted(Graph.parse("a -> b <- c; b -> d").markov_blanket("a"))
            ['b', 'c']

        Reference:
            Pearl (1988), "Probabilistic Reasoning in Intelligent Systems".
        """
        return self.get_names(find_markov_blanket(self, self.get_indices(nodes)))

    def independencies(self) -> Iterator[Independence]:
        """Enumerate pairwise conditional independencies that the graph implies.

        Returns:
            An iterator with one (x, y, given) for each separable pair of observed nodes, where
            `given` is a minimal separator.

        Example:
            >>> from sepset import Graph
            >>> [str(statement) for statement in Graph.parse("a -> b -> c").independencies()]
            ['a _||_ c | b']

        Reference:
            van der Zander, Liśkiewicz and Textor (2019), as for `separator`.
        """
        return iter_independencies(self)

    def adjustment_set(
        self,
        cause: Names,
        outcome: Names,
        *,
        kind: Literal["optimal", "minimal", "smallest"] = "optimal",
    ) -> NodeSet | None:
        """Find an adjustment set for the total effect of `cause` on `outcome`.

        Args:
            cause: One or more treatment nodes.
            outcome: One or more outcome nodes.
            kind: "optimal" for minimum asymptotic variance, "minimal" for a set with no removable
                node, or "smallest" for minimum size.

        Returns:
            The set, or None if no set is valid (`adjustable` gives the reason). If no set is
            provably optimal, the result is another valid set, as its `kind` and `note` state.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("x -> m -> y; z -> {x m}; w -> y").adjustment_set("x", "y")
            {w, z} (optimal)

        Reference:
            Henckel, Perković and Maathuis (2022), "Graphical criteria for efficient total effect
            estimation via adjustment in causal linear models". Runge (2021), "Necessary and
            sufficient graphical conditions for optimal adjustment sets in causal graphical models
            with hidden variables".
        """
        check_choice("kind of adjustment set", kind, ("optimal", "minimal", "smallest"))
        x, y, _ = self.resolve_query(cause, outcome)
        problem = create_adjustment_problem(self, x, y)
        if kind == "optimal":
            return find_optimal_set(problem)
        indices = problem.find_set(smallest=kind == "smallest")
        return None if indices is None else NodeSet(self.get_names(indices), kind)

    def is_adjustment_set(self, cause: Names, outcome: Names, nodes: Names) -> Verdict:
        """Test `nodes` with the generalized adjustment criterion.

        Args:
            cause: One or more treatment nodes.
            outcome: One or more outcome nodes.
            nodes: The candidate adjustment set.

        Returns:
            An object with a `reason`. It is true if adjusting for `nodes` gives the total effect.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("x -> y; z -> {x y}").is_adjustment_set("x", "y", [])
            No: the non-causal path x <- z -> y is open.

        Reference:
            Perković, Textor, Kalisch and Maathuis (2018), "Complete graphical characterization and
            construction of adjustment sets in Markov equivalence classes of ancestral graphs".
        """
        x, y, covariates = self.resolve_query(cause, outcome, nodes)
        return create_adjustment_problem(self, x, y).check_set(covariates)

    def adjustable(self, cause: Names, outcome: Names) -> Verdict:
        """Test whether covariate adjustment identifies the total effect of `cause` on `outcome`.

        Args:
            cause: One or more treatment nodes.
            outcome: One or more outcome nodes.

        Returns:
            An object with a `reason`. It is true if a valid adjustment set exists.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("x -> y; z -> {x y}").adjustable("x", "y")
            Yes: {z} blocks every non-causal path.

        Reference:
            Perković, Textor, Kalisch and Maathuis (2018), as for `is_adjustment_set`.
        """
        x, y, _ = self.resolve_query(cause, outcome)
        return create_adjustment_problem(self, x, y).check_existence()

    def cpdag(self) -> Self:
        """Compute the Markov equivalence class of a DAG, CPDAG or PDAG.

        Returns:
            The CPDAG, in which an edge is directed only if all equivalent DAGs agree on it.

        Raises:
            InputError: As for `dag`, or the DAGs of a partial graph are not Markov equivalent.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b -> c").cpdag()
            <Graph cpdag, 3 nodes: a -- b; b -- c>

        Reference:
            Meek (1995), "Causal inference and causal explanation with background knowledge".
        """
        if self.kind == "cpdag":
            return self
        self.require_kind("dag", "cpdag", "pdag", "partial")
        return self.with_edges(compute_cpdag(self.representative.to_pdag()), "cpdag")

    def dag(self) -> Self:
        """Find one DAG that a DAG, CPDAG, PDAG or partial graph represents.

        Returns:
            A DAG that keeps the skeleton and the directed edges, and adds no v-structure. If a
            partial graph has no such DAG, the result is another acyclic orientation.

        Raises:
            InputError: The graph has another kind, or has no consistent extension.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b -- c").dag()
            <Graph dag, 3 nodes: a -> b; b -> c>

        Reference:
            Dor and Tarsi (1992), "A simple algorithm to construct a consistent extension of a
            partially oriented graph".
        """
        self.require_kind("dag", "cpdag", "pdag", "partial")
        if self.kind == "partial":
            return self.with_edges(find_acyclic_orientation(self.to_closed_pdag()), "dag")
        return self.representative

    def dags(self) -> Iterator[Self]:
        """Enumerate the represented DAGs. For the equivalents of a DAG, use `cpdag().dags()`.

        Returns:
            A lazy iterator over the DAGs that keep the skeleton and the directed edges, and add
            no v-structure. For a partial graph, it includes the DAGs that add v-structures.

        Raises:
            InputError: As for `dag`.

        Example:
            >>> from sepset import Graph
            >>> [str(dag) for dag in Graph.parse("a -- b").dags()]
            ['a -> b', 'b -> a']

        Reference:
            Meek (1995), as for `cpdag`.
        """
        self.dag()  # Raises InputError at the call, instead of at the first iteration.
        iter_dags = iter_acyclic_orientations if self.kind == "partial" else iter_extensions
        return (self.with_edges(dag, "dag") for dag in iter_dags(self.to_pdag()))

    def mag(self, selected: Names = ()) -> Self:
        """Compute the maximal ancestral graph (MAG) over the observed nodes.

        Args:
            selected: Selection variables in addition to the graph's own.

        Returns:
            The MAG with the same separations and ancestral relations. For an equivalence class, it
            is the MAG of one member.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a <- u -> b; u [latent]").mag()
            <Graph mag, 2 nodes: a <-> b>

        Reference:
            Richardson and Spirtes (2002), "Ancestral graph Markov models".
        """
        graph = self.representative
        selection_nodes = sorted({*self.get_indices(selected), *self.selected_indices})
        if graph.kind == "mag" and not selection_nodes and not self.latent:
            return graph
        self.require_kind("dag", "cpdag", "pdag", "partial", "admg")
        selection_names = self.get_names(selection_nodes)
        if self.latent & selection_names:
            latent = self.latent - selection_names
            graph = self.from_validated(self.nodes, graph.edges, graph.kind, latent)
        removed_names = self.latent | selection_names
        nodes = [node for node in self.nodes if node not in removed_names]
        return self.from_validated(nodes, compute_mag_edges(graph, selection_nodes), "mag")

    def pag(self, selected: Names = ()) -> Self:
        """Compute the partial ancestral graph (PAG), which FCI returns with an independence oracle.

        Args:
            selected: Selection variables in addition to the graph's own.

        Returns:
            The PAG, with a circle at each mark that varies among the equivalent MAGs.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("x -> z -> y; z <-> y").pag()
            <Graph pag, 3 nodes: x o-o z; x o-o y; y o-o z>

        Reference:
            Zhang (2008), "On the completeness of orientation rules for causal discovery in the
            presence of latent confounders and selection bias".
        """
        if self.kind == "pag" and not selected and not self.selected:
            return self
        mag = self.mag(selected)
        return self.from_validated(mag.nodes, compute_pag_edges(mag), "pag")

    def markov_equivalent(self, other: "CausalGraph") -> bool:
        """Test Markov equivalence by comparing the two PAGs.

        Args:
            other: Another Graph.

        Returns:
            True if both graphs have the same observed nodes and imply the same conditional
            independencies among them.

        Example:
            >>> from sepset import Graph
            >>> Graph.parse("a -> b -> c").markov_equivalent(Graph.parse("a <- b -> c"))
            True

        Reference:
            Zhang (2008), as for `pag`.
        """
        if not isinstance(other, CausalGraph):
            raise InputError(f"other must be a Graph, not {type(other).__name__}.")
        return self.mag().pag() == other.mag().pag()

    def __str__(self) -> str:
        statements = [
            f"{quote_name(source)} {kind} {quote_name(target)}"
            for source, target, kind in self.edges
        ]
        statements += [
            format_node_statement(node, self.get_role(node))
            for node in self.isolated_or_unobserved_nodes
        ]
        return "\n".join(statements)

    def __repr__(self) -> str:
        edges = "; ".join(map(str, self.edges[:MAX_REPR_EDGES])) or "no edges"
        if len(self.edges) > MAX_REPR_EDGES:
            edges += "; ..."
        return f"<Graph {self.kind}, {len(self.nodes):,} nodes: {edges}>"
