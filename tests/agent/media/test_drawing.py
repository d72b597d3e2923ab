import copy
import json

import pytest

from agent.abilities.drawing import workflows
from hub.operations import OperationError
from tests.agent.media.files import b64, from_url, is_near, picture
from tests.agent.media.services import PAINTING, answer, refusal
from tests.agent.media.stage import VISION, media_id, results, service_calls, told
from tests.rig import free_port, until
from tests.rig.model import calls, tool_names

PATH = "/v1/images/generations"
PATIENT = {"model": "service/gpt-image-1", "wait_s": 20, "price": 0.5}
HASTY = PATIENT | {"wait_s": 0}
DRAW = calls("onebot_imagegen", prompt="a cat")
GRAPH = {
    "3": {"class_type": "KSampler", "inputs": {"seed": 1, "positive": ["7", 0], "negative": ["6", 0]}},
    "4": {"class_type": "CheckpointLoaderSimple", "inputs": {"ckpt_name": "a.safetensors"}},
    "6": {"class_type": "CLIPTextEncode", "inputs": {"text": "blurry", "clip": ["4", 1]}},
    "7": {"class_type": "CLIPTextEncode", "inputs": {"text": "a bottle", "clip": ["4", 1]}},
    "9": {"class_type": "SaveImage", "inputs": {"images": ["3", 0]}},
}
REDRAW = GRAPH | {"10": {"class_type": "LoadImage", "inputs": {"image": "example.png"}}}
UI_FORMAT = {"last_node_id": 9, "nodes": [{"id": 3, "type": "KSampler", "widgets_values": [1]}], "links": []}


def graph_with(key, **inputs):
    graph = copy.deepcopy(GRAPH)
    graph[key]["inputs"] |= inputs
    return graph


def write(folder, **graphs):
    folder.mkdir(exist_ok=True)
    for name, graph in graphs.items():
        (folder / f"{name}.json").write_text(
            json.dumps(graph, indent=1), encoding="utf-8-sig", newline="\r\n"
        )


def comfy(stage, **graphs):
    write(stage.rig.folder / "workflows", **graphs)
    return {"service": "comfyui", "url": stage.services.url, "wait_s": 20}


async def test_a_quick_picture_is_posted_once_and_charged(stage):
    await stage.open(imagegen=PATIENT | {"size": "1024x1024", "extra_body": {"quality": "low"}})

    def send_it_too(request):
        source = json.loads(request["messages"][-1]["content"])["source"]
        return calls("onebot_reply", parts=[{"type": "image", "source": source}]) + DRAW

    run = await stage.ask("画", DRAW, send_it_too)
    drawn, resent, second = results(run)
    assert drawn["status"] == "sent" and "already sent" in str(resent) and "1 in one run" in second["error"]
    assert stage.sent("image") == [PAINTING] and run["state"] == "spoke"
    assert stage.services.got[PATH] == [
        {"model": "gpt-image-1", "prompt": "a cat", "size": "1024x1024", "quality": "low"}
    ]
    assert [(call["purpose"], call["input"], call["output"]) for call in service_calls(run)] == [
        ("drawing", 50, 1000)
    ]
    used = await stage.used()
    assert (used["tokens"], used["cost"]) == (run["input"] + run["output"], 0.5)


async def test_a_posted_picture_can_be_the_start(stage):
    await stage.open(imagegen=PATIENT, vision=VISION | {"mode": "off"})
    source = media_id(await stage.show([stage.image(picture("blue", "WEBP"))]))
    asked = {"prompt": "redder", "source": source}
    assert "no such media" in (await stage.use("imagegen", asked, group=20002))["error"]
    local = asked | {"source": stage.services.serve(picture())}
    assert "not a public address" in (await stage.use("imagegen", local))["error"]
    await stage.use("imagegen", asked)
    assert is_near(stage.services.got["/v1/images/edits"][0]["image"][1], "blue")
    await stage.change(imagegen=PATIENT | {"service": "seedream", "model": "service/seedream-4"})
    run = await stage.ask("画", calls("onebot_imagegen", **asked))
    assert is_near(from_url(stage.services.got[PATH][0]["image"][0]), "blue")
    assert stage.sent("image") == [PAINTING] * 2 and service_calls(run)[0]["output"] == 4000
    assert not any("Authorization" in headers for headers in stage.services.file_headers)


async def test_failures_are_told_and_never_retried(stage):
    await stage.open(imagegen=PATIENT)
    another_host = stage.services.serve(PAINTING).replace("127.0.0.1", "localhost")
    failures = [
        (
            refusal(400, "Your request was rejected by the safety system.", code="content_policy_violation"),
            "filter",
        ),
        (refusal(500, "down"), "not working"),
        (refusal(200, "no balance"), "failed"),
        (answer({"created": 1, "data": None}), "failed"),
        (answer({"data": [{"b64_json": b64(b"<html>")}]}), "not working"),
        (answer({"images": [{"url": another_host}]}), "not working"),
    ]
    for failure, why in failures:
        stage.services.instead[PATH] = lambda failure=failure: failure
        result = await stage.use("imagegen", {"prompt": "a cat"})
        assert result["status"] == "failed" and why in result["reason"]
    assert (
        len(stage.services.got[PATH]) == len(failures) and stage.writes == stage.services.file_headers == []
    )
    assert (await stage.used())["cost"] == 0.5  # the last was drawn


async def test_a_picture_is_fetched_from_a_trusted_host(stage):
    await stage.open(imagegen=PATIENT, media={"trusted_hosts": ["localhost"]})
    url = stage.services.serve(PAINTING).replace("127.0.0.1", "localhost")
    stage.services.instead[PATH] = lambda: answer({"data": [{"url": url}]})
    await stage.ask("画", DRAW)
    assert stage.sent("image") == [PAINTING]


async def test_a_request_that_arrived_is_charged_though_its_connection_drops(stage):
    await stage.open(imagegen=PATIENT)
    stage.services.hold(PATH)
    stage.model.script(DRAW)
    event = await stage.address("画")
    await until(lambda: stage.services.got[PATH])
    stage.services.drop_connections()
    (call,) = service_calls(await stage.run_of(event))
    assert call["cost"] == 0.5 and "broke off" in call["error"]
    await stage.change(imagegen=comfy(stage, plain=GRAPH) | {"price": 1})
    stage.services.instead["/view"] = lambda: answer(b"", 502)
    assert service_calls(await stage.ask("画", DRAW))[0]["cost"] == 1
    await stage.change(imagegen=comfy(stage) | {"price": 1, "url": f"http://127.0.0.1:{free_port()}"})
    (call,) = service_calls(await stage.ask("画", DRAW))
    assert call["cost"] == 0 and "no connection" in call["error"]


async def test_a_long_job_outlives_its_run_and_delivers_once(stage):
    await stage.open(imagegen=HASTY)
    held = stage.services.hold(PATH)
    stage.model.script(DRAW)
    run = await stage.run_of(event := await stage.address("画"))
    assert (results(run)[0]["status"], run["state"]) == ("drawing", "silent")
    assert "still being drawn" in (await stage.use("imagegen", {"prompt": "again"}))["error"]
    held.set()
    assert (await stage.run_with(run, "drawing"))["state"] == "spoke"
    assert [(one["bot"], one["text"]) for one in (await stage.turn(event))["responses"]] == [
        ("agent", "[图片]")
    ]
    assert "status: sent" in told(await stage.ask()) and stage.sent("image") == [PAINTING]
    await stage.restart()
    assert "lost" not in told(await stage.ask()) and stage.writes == []


async def test_a_late_failure_wakes_the_model_which_may_not_order_another(stage):
    await stage.open(imagegen=HASTY)
    held = stage.services.hold(PATH)
    stage.services.instead[PATH] = lambda: refusal(500, "down")
    await stage.ask("画", DRAW)
    stage.model.script(DRAW, calls("onebot_reply", text="没画成"))
    held.set()
    await until(lambda: stage.posts == ["没画成"])
    assert "status: failed" in stage.last_prompt and len(stage.services.got[PATH]) == 1


async def test_a_restart_loses_the_job_and_says_so_once(stage):
    await stage.open(imagegen=HASTY)
    stage.services.hold(PATH)
    await stage.ask("画", DRAW)
    await until(lambda: stage.services.got[PATH])
    await stage.restart()
    assert "was lost" in told(await stage.ask()) and "was lost" not in told(await stage.ask())
    assert len(stage.services.got[PATH]) == 1 and (await stage.used())["cost"] == 0.5


@pytest.mark.parametrize("change", [{"mode": "observer"}, {"groups": [20002]}], ids=["observer", "unlisted"])
async def test_nothing_is_posted_where_the_agent_may_no_longer_speak(stage, change):
    await stage.open(imagegen=HASTY)
    held = stage.services.hold(PATH)
    run = await stage.ask("画", DRAW)
    await stage.reconfigure(**change)
    held.set()
    await stage.run_with(run, "drawing")
    assert stage.writes == []


async def test_forgetting_stops_their_drawing(stage):
    await stage.open(imagegen=HASTY)
    stage.services.hold(PATH)
    await stage.ask("画", DRAW)
    await stage.operate("forget", user=30001)
    assert (await stage.operate("runs"))["items"] == []
    run = await stage.ask("画", DRAW, user=30002)
    assert results(run)[0]["status"] == "drawing" and "lost" not in told(run)


async def test_forgetting_takes_the_lost_job_of_their_private_chat_while_drawing_is_off(stage):
    await stage.open({"privates": [30001]}, imagegen=HASTY)
    stage.services.hold(PATH)
    await stage.ask("画", DRAW, group=None)
    stage.rig.document["imagegen"] = {}
    await stage.restart()
    await stage.operate("forget", user=30001)
    await stage.change(imagegen=HASTY)
    assert "lost" not in told(await stage.ask(group=None))


async def test_comfyui_gets_the_prompt_a_new_seed_and_the_picture(stage):
    await stage.open(imagegen=comfy(stage, plain=GRAPH, redraw=REDRAW), vision=VISION)
    source = media_id(await stage.show([stage.image(picture("blue"))]))
    assert "plain, redraw (takes a source)" in str(stage.model.requests[-1]["tools"])
    prompt = 'a "cat"}, {{prompt}} \\1'
    for more in ({}, {"source": source}):
        assert (await stage.use("imagegen", {"prompt": prompt} | more))["status"] == "sent"
    first, second = (body["prompt"] for body in stage.services.got["/prompt"])
    assert (first["7"]["inputs"]["text"], first["6"]["inputs"]["text"]) == (prompt, "blurry")
    assert len({1, first["3"]["inputs"]["seed"], second["3"]["inputs"]["seed"]}) == 3
    assert second["10"]["inputs"]["image"].endswith(" (1).jpg") and stage.sent("image") == [PAINTING] * 2


async def test_comfyuis_failures_reach_the_operator_in_detail_and_the_model_without(stage):
    await stage.open(
        imagegen=comfy(stage, a=GRAPH, b=graph_with("4", ckpt_name="absent.safetensors"), ui=UI_FORMAT)
    )
    assert "Export (API)" in await stage.rig.logs("ui.json")
    assert "Export (API)" in (await stage.use("imagegen", {"prompt": "x", "workflow": "ui"}))["error"]
    assert "one of a, b" in (await stage.use("imagegen", {"prompt": "x", "workflow": "../config"}))["error"]
    for name, ending, why in (
        ("b", "", "absent.safetensors"),
        ("a", "error", "CUDA"),
        ("a", "restart", "has lost"),
    ):
        stage.services.comfy.ending = ending
        run = await stage.ask("画", calls("onebot_imagegen", prompt="x", workflow=name))
        assert results(run)[0]["status"] == "failed" and why in service_calls(run)[0]["error"]
        assert why not in stage.last_prompt
    assert stage.writes == []


async def test_cancelling_the_run_stops_its_own_comfyui_job(stage):
    await stage.open(imagegen=comfy(stage, plain=GRAPH))
    stage.services.comfy.ending = None
    stage.model.script(DRAW)
    await stage.address()
    (job,) = await until(lambda: stage.services.comfy.running)
    await stage.operate("cancel", id=(await stage.operate("runs"))["items"][0]["id"])
    assert await until(lambda: stage.services.got["/interrupt"]) == [{"prompt_id": job}]
    await stage.change(imagegen={})
    await stage.ask()
    assert "onebot_imagegen" not in tool_names(stage.model.requests[-1]) and stage.writes == []


FLUX = {
    "1": {"class_type": "BasicGuider", "inputs": {"conditioning": ["2", 0]}},
    "2": {"class_type": "FluxGuidance", "inputs": {"conditioning": ["7", 0]}},
    "7": GRAPH["7"],
}


@pytest.mark.parametrize(
    ("graph", "wanted"),
    [(FLUX, "cat"), (graph_with("7", text="best quality, {{prompt}}"), "best quality, cat")],
)
def test_the_prompts_place_is_followed_or_marked(tmp_path, graph, wanted):
    write(tmp_path, one=graph)
    assert workflows.choose(tmp_path, "", False).filled("cat", "")["7"]["inputs"]["text"] == wanted


@pytest.mark.parametrize(
    ("graph", "why"),
    [
        (UI_FORMAT, "UI format"),
        ([1], "not a workflow"),
        ({"1": {"inputs": {}}}, "not a workflow"),
        (graph_with("3", positive=["3", 0]), "no clear place"),
        (GRAPH, "takes no picture"),
    ],
)
def test_a_workflow_that_cannot_run_is_refused_with_the_reason(tmp_path, graph, why):
    write(tmp_path, one=graph)
    with pytest.raises(OperationError, match=why):
        workflows.choose(tmp_path, "", True)


@pytest.mark.parametrize("link", ["1", "2"], ids=["primitive", "handed on"])
def test_a_linked_seed_is_new_each_time(link):
    graph = graph_with("3", seed=[link, 0], noise_seed=["8", 0]) | {
        "1": {"class_type": "PrimitiveInt", "inputs": {"value": 42}},
        "2": {"class_type": "Reroute", "inputs": {"input": ["1", 0]}},
        "8": {"class_type": "Reroute", "inputs": {"input": ["8", 0]}},
    }
    first, second = (workflows.Workflow("one", graph).filled("cat", "") for _ in range(2))
    assert len({42, first["1"]["inputs"]["value"], second["1"]["inputs"]["value"]}) == 3
    assert first["3"] == graph["3"]


def test_a_workflow_that_is_not_utf_8_is_refused(tmp_path):
    text = json.dumps(graph_with("6", text="模糊"), ensure_ascii=False)
    (tmp_path / "one.json").write_text(text, encoding="gbk")
    with pytest.raises(OperationError, match="not UTF-8"):
        workflows.choose(tmp_path, "", False)
