"""Reads ComfyUI workflows in API format, and finds where the prompt, seed and picture go. Reading blocks."""

import copy
import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from agent.providers.arguments import decoded
from hub.onebot.codec import Json, as_object
from hub.operations import OperationError

PLACEHOLDER = "{{prompt}}"
MAX_SEED = 2**31 - 1
"""Some custom nodes refuse a larger seed."""

_TEXTS = ("text", "text_g", "text_l", "clip_l", "t5xxl", "prompt")
_ONWARD = ("positive", "conditioning", "conditioning_1", "conditioning_to")
_EXPORT = "Open it in ComfyUI, choose File > Export (API), and put that file in its place"

_Place = tuple[str, str]
"""A node's id, and one of its inputs."""


@dataclass(frozen=True)
class Workflow:
    name: str
    graph: dict[str, Json]

    @classmethod
    def read(cls, path: Path) -> "Workflow":
        """Read and check the workflow in a file. Raises OperationError."""
        try:
            graph = decoded(path.read_bytes().decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise OperationError(f"the workflow {path.name} is not UTF-8. {_EXPORT}") from None
        except OSError as error:
            raise OperationError(f"the workflow {path.name} cannot be read: {error.strerror}") from None
        if isinstance(as_object(graph).get("nodes"), list):
            raise OperationError(f"the workflow {path.name} is in UI format, which cannot be run. {_EXPORT}")
        nodes = list(map(as_object, as_object(graph).values()))
        if not nodes or not all(
            "class_type" in node and isinstance(node.get("inputs"), dict) for node in nodes
        ):
            raise OperationError(f"{path.name} is not a workflow in API format. {_EXPORT}")
        workflow = cls(path.stem, graph)
        if not workflow._prompts():
            raise OperationError(
                f"the workflow {path.name} has no clear place for the prompt. Write {PLACEHOLDER} there"
            )
        return workflow

    @property
    def picture_node(self) -> str:
        """The node that loads the input picture, or "". Of several, it is the one titled `input`."""
        loaders = [key for key, node in self.graph.items() if node["class_type"] == "LoadImage"]
        titled = [key for key in loaders if as_object(self.graph[key].get("_meta")).get("title") == "input"]
        return next(iter(titled or loaders), "")

    def filled(self, prompt: str, uploaded: str) -> Json:
        """Return the graph with the prompt, new seeds and the uploaded picture put in."""
        graph = copy.deepcopy(self.graph)
        for key, name in self._prompts():
            before = graph[key]["inputs"][name]
            graph[key]["inputs"][name] = (
                before.replace(PLACEHOLDER, prompt) if PLACEHOLDER in before else prompt
            )
        # Only the browser randomises a seed; unchanged, ComfyUI would serve the last picture again.
        for key, name in self._seeds():
            graph[key]["inputs"][name] = random.randint(0, MAX_SEED)
        if uploaded:
            graph[self.picture_node]["inputs"]["image"] = uploaded
        return graph

    def _seeds(self) -> list[_Place]:
        starts = [(key, name) for key in self.graph for name in ("seed", "noise_seed")]
        return [place for start in starts if (place := self._number_behind(*start))]

    def _number_behind(self, key: str, name: str) -> _Place | None:
        """Find the integer that feeds an input, through nodes that only pass it on, as PrimitiveInt does."""
        for _ in self.graph:  # a file can hold a cycle
            given = self.graph[key]["inputs"].get(name)
            if type(given) is int:
                return key, name
            if not isinstance(given, list) or not given or (key := str(given[0])) not in self.graph:
                break
            inputs = self.graph[key]["inputs"]
            name = next(iter(inputs)) if len(inputs) == 1 else "value"
        return None

    def _prompts(self) -> list[_Place]:
        """Return the inputs that hold the placeholder, or else the texts of the positive conditioning."""
        marked = [
            (key, name)
            for key, node in self.graph.items()
            for name, value in node["inputs"].items()
            if isinstance(value, str) and PLACEHOLDER in value
        ]
        starts = [
            node["inputs"].get("conditioning" if node["class_type"] == "BasicGuider" else "positive")
            for node in self.graph.values()
        ]
        return marked or list(dict.fromkeys(place for link in starts for place in self._texts_behind(link)))

    def _texts_behind(self, link: object) -> Iterator[_Place]:
        for _ in self.graph:  # a file can hold a cycle
            if not isinstance(link, list) or not link or (key := str(link[0])) not in self.graph:
                return
            inputs = self.graph[key]["inputs"]
            yield from ((key, name) for name in _TEXTS if isinstance(inputs.get(name), str))
            link = next((inputs[name] for name in _ONWARD if name in inputs), None)


def read_folder(folder: Path) -> tuple[dict[str, Workflow], dict[str, str]]:
    """Return the workflows that can be run, and what is wrong with the others, both by name."""
    usable, problems = {}, {}
    for path in sorted(folder.glob("*.json")):
        try:
            usable[path.stem] = Workflow.read(path)
        except OperationError as error:
            problems[path.stem] = str(error)
    return usable, problems


def choose(folder: Path, name: str, has_picture: bool) -> Workflow:
    """Return the named workflow, or the first that fits. The name is never made into a path."""
    usable, problems = read_folder(folder)
    name = name.removesuffix(".json")
    if name in problems or not usable:
        none = "the folder that imagegen.workflows names holds no workflow"
        raise OperationError(problems.get(name) or next(iter(problems.values()), none))
    if name and name not in usable:
        raise OperationError(f"workflow: choose one of {', '.join(usable)}")
    fitting = (one for one in usable.values() if bool(one.picture_node) == has_picture)
    workflow = usable[name] if name else next(fitting, next(iter(usable.values())))
    if has_picture and not workflow.picture_node:
        raise OperationError(f"the workflow {workflow.name} takes no picture. Leave `source` out")
    return workflow
