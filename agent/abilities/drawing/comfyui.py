"""Draws by ComfyUI: queue a workflow, wait for its entry in the history, fetch the picture."""

import asyncio
import contextlib
import uuid

from agent.abilities.drawing.workflows import Workflow
from agent.media.calls import ServiceError
from agent.media.service import Service
from agent.providers.arguments import decoded
from agent.providers.types import Usage
from hub.onebot.codec import Json, as_list, as_object
from hub.onebot.message import value_text

FIRST_POLL_S = 0.05
MAX_POLL_S = 2.0
MAX_FAILED_POLLS = 5
"""Failures in a row. A ComfyUI that is loading a model can miss a few polls."""
WITHDRAW_S = 2


async def paint(service: Service, workflow: Workflow, prompt: str, picture: bytes) -> tuple[bytes, Usage]:
    """Return the new picture, and no tokens, since ComfyUI counts none. Raises ServiceError."""
    uploaded = await _upload(service, picture) if picture else ""
    job = str(uuid.uuid4())
    try:
        job = await _queue(service, workflow.filled(prompt, uploaded), job)
        entry = await _finished(service, job)
    except asyncio.CancelledError:
        await _withdraw(service, job)
        raise
    file = _picture_in(entry)
    try:
        answer = await service.get(
            "/view", **{key: value_text(file.get(key)) for key in ("filename", "subfolder", "type")}
        )
        if answer.status != 200:
            raise answer.failure()
    except ServiceError as error:
        raise ServiceError(error.kind, f"its picture could not be fetched: {error}", is_billed=True) from None
    return answer.body, Usage()


async def _upload(service: Service, picture: bytes) -> str:
    """Upload the input picture, and return the name by which a workflow loads it."""
    files = {"image": (f"onebot-hub-{uuid.uuid4().hex}.jpg", picture, "image/jpeg")}
    stored = await (await service.post("/upload/image", files=files)).document()
    return "/".join(filter(None, (value_text(stored.get(key)) for key in ("subfolder", "name"))))


async def _queue(service: Service, graph: Json, job: str) -> str:
    """Queue the workflow under the id `job`, and return the id that ComfyUI really uses."""
    answer = await service.post("/prompt", json={"prompt": graph, "prompt_id": job})
    if answer.status == 400:
        refused = as_object(decoded(answer.body))
        errors = [refused.get("error")]
        for node in map(as_object, as_object(refused.get("node_errors")).values()):
            errors += as_list(node.get("errors"))
        said = (f"{one.get('message', '')} {one.get('details', '')}" for one in map(as_object, errors))
        raise ServiceError("bad_request", f"the workflow was refused: {'; '.join(said)}")
    return value_text((await answer.document()).get("prompt_id")) or job  # an old ComfyUI picks its own


async def _finished(service: Service, job: str) -> Json:
    """Poll until the job has ended, and return its entry in the history."""
    pause, failures = FIRST_POLL_S, 0
    while True:
        await asyncio.sleep(pause)
        pause = min(pause * 1.5, MAX_POLL_S)
        try:
            # The queue first: a job that ends between the two requests must not look lost.
            is_queued = bool(await _queue_holding(service, job))
            history = await (await service.get(f"/history/{job}")).document()
        except ServiceError as error:
            if (failures := failures + 1) == MAX_FAILED_POLLS:
                raise ServiceError(error.kind, f"the job was queued, then: {error}", is_billed=True) from None
            continue
        failures = 0
        if job in history:
            return as_object(history[job])
        if not is_queued:
            raise ServiceError(
                "unavailable", "ComfyUI has lost the job. It was restarted, or its queue cleared"
            )


async def _queue_holding(service: Service, job: str) -> str:
    """Return the name of the queue that holds the job, or "" if none does."""
    queue = await (await service.get("/queue")).document()
    for place in ("queue_running", "queue_pending"):
        if any(as_list(row)[1:2] == [job] for row in as_list(queue.get(place))):
            return place
    return ""


async def _withdraw(service: Service, job: str) -> None:
    """Try to take the job out of the queue, or to interrupt it if it runs."""
    with contextlib.suppress(ServiceError, TimeoutError):
        async with asyncio.timeout(WITHDRAW_S):
            await service.post("/queue", json={"delete": [job]})
            # An old ComfyUI ignores the id, and would stop somebody else's job.
            if await _queue_holding(service, job) == "queue_running":
                await service.post("/interrupt", json={"prompt_id": job})


def _picture_in(entry: Json) -> Json:
    status = as_object(entry.get("status"))
    if status.get("status_str") == "error":
        told = [as_object(pair[-1]) for pair in map(as_list, as_list(status.get("messages"))) if pair]
        errors = [one for one in told if "exception_message" in one]
        said = (f"{one.get('node_type')}: {one['exception_message']}" for one in errors)
        raise ServiceError("unavailable", f"the workflow failed: {next(said, 'it was interrupted')}")
    outputs = map(as_object, as_object(entry.get("outputs")).values())
    files = [as_object(file) for output in outputs for file in as_list(output.get("images"))]
    if not files:
        raise ServiceError("bad_request", "the workflow made no picture. It needs a SaveImage node")
    return next((file for file in files if file.get("type") == "output"), files[-1])  # before a preview
