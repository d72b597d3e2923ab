"""Calls the speech services. Each function turns a `SpeechRequest` into sound, or raises ServiceError."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from agent.abilities.speaking.spec import TtsConfig, Voice
from agent.media.calls import ServiceError
from agent.media.service import Service, ServiceResponse, data_url, from_base64
from agent.providers.types import Kind
from hub.file_types import sound_type
from hub.onebot.codec import Json, as_list, as_object


@dataclass(frozen=True)
class SpeechRequest:
    service: Service
    config: TtsConfig
    voice: Voice
    text: str
    folder: Path
    """The folder that a recording's path is relative to."""

    @property
    def model(self) -> str:
        return self.config.model.partition("/")[2]

    async def post(self, path: str, body: Json) -> ServiceResponse:
        return await self.service.post(path, json=_merged(body, self.config.extra_body))


Synthesiser = Callable[[SpeechRequest], Awaitable[bytes]]

_MINIMAX_KINDS: dict[str, Kind] = {
    "1001": "unavailable",
    "1002": "rate_limit",
    "1004": "auth",
    "2049": "auth",
    "1008": "quota",
    "1026": "content_filter",
    "2013": "bad_request",
}
_VOLCENGINE_DONE = 20_000_000


async def _openai(request: SpeechRequest) -> bytes:
    voice = request.voice
    body: Json = {"model": request.model, "input": request.text, "voice": voice.id or "alloy"}
    body["response_format"] = request.config.format
    body |= {"speed": voice.speed} if voice.speed != 1 else {}
    body |= {"instructions": voice.style} if voice.style else {}
    return _sound_of(await request.post("/audio/speech", body))


async def _mimo(request: SpeechRequest) -> bytes:
    voice, audio = request.voice, {"format": "wav"}
    if voice.reference_audio:
        audio["voice"] = await asyncio.to_thread(_recording, request.folder / voice.reference_audio)
    elif not request.model.endswith("voicedesign"):
        audio["voice"] = voice.id or "mimo_default"
    messages = [{"role": "user", "content": voice.style}] if voice.style else []
    messages.append({"role": "assistant", "content": request.text})
    answer = await request.post(
        "/chat/completions", {"model": request.model, "messages": messages, "audio": audio}
    )
    choices = as_list((await answer.document()).get("choices"))
    choice = as_object(choices[0]) if choices else {}
    if sound := await from_base64(as_object(as_object(choice.get("message")).get("audio")).get("data")):
        return sound
    raise answer.failure()


async def _minimax(request: SpeechRequest) -> bytes:
    voice = {"voice_id": request.voice.id or "male-qn-qingse", "speed": request.voice.speed}
    body = {"model": request.model, "text": request.text, "stream": False, "voice_setting": voice}
    answer = await request.post("/t2a_v2", body | {"audio_setting": {"format": request.config.format}})
    document = await answer.document()
    status = as_object(document.get("base_resp"))
    if code := status.get("status_code"):
        raise ServiceError(
            _MINIMAX_KINDS.get(str(code), "unavailable"), f"code {code} {status.get('status_msg')}"
        )
    try:
        return bytes.fromhex(as_object(document.get("data"))["audio"])
    except (KeyError, TypeError, ValueError):
        raise answer.failure() from None


async def _volcengine(request: SpeechRequest) -> bytes:
    service = request.service
    headers = {"X-Api-Resource-Id": request.model} | ({"X-Api-Key": service.key} if service.key else {})
    request = replace(request, service=replace(service, key="", headers=headers | dict(service.headers)))
    audio: Json = {"format": request.config.format, "sample_rate": 24000}
    audio |= {"speech_rate": round((request.voice.speed - 1) * 100)} if request.voice.speed != 1 else {}
    speaker = request.voice.id or "zh_female_vv_uranus_bigtts"
    params = {"text": request.text, "speaker": speaker, "audio_params": audio}
    answer = await request.post("/tts/unidirectional", {"user": {"uid": "onebot-hub"}, "req_params": params})
    if answer.status >= 300:
        raise answer.failure()
    pieces: list[bytes] = []
    for piece in await asyncio.to_thread(list, _objects(answer.body)):
        if (code := piece.get("code")) == _VOLCENGINE_DONE:
            return b"".join(pieces)
        if code != 0:
            raise ServiceError("bad_request", f"code {code} {piece.get('message')}")
        pieces.append(await from_base64(piece.get("data")))
    raise ServiceError("unavailable", "an answer that broke off")


async def _gpt_sovits(request: SpeechRequest) -> bytes:
    voice = request.voice
    if not voice.reference_audio:
        raise ServiceError("bad_request", f"there is no [tts.voices.{voice.id}] with a reference_audio")
    for kind, path in (("gpt", voice.gpt_weights), ("sovits", voice.sovits_weights)):
        if path:
            await (await request.service.get(f"/set_{kind}_weights", weights_path=path)).document()
    body = {
        "text": request.text,
        "text_lang": voice.language.lower(),
        "ref_audio_path": voice.reference_audio,
        "prompt_text": voice.reference_text,
        "prompt_lang": voice.language.lower(),
        "speed_factor": voice.speed,
        "media_type": "wav",
    }
    return _sound_of(await request.post("/tts", body))


def _sound_of(answer: ServiceResponse) -> bytes:
    if answer.status >= 300 or not sound_type(answer.body):
        raise answer.failure()
    return answer.body


def _recording(path: Path) -> str:
    try:
        sound = path.read_bytes()
    except OSError as error:
        raise ServiceError("bad_request", f"cannot read {path}: {error.strerror}") from None
    if (kind := sound_type(sound)) not in ("wav", "mp3"):
        raise ServiceError("bad_request", f"{path} is neither WAV nor MP3")
    return data_url("audio/wav" if kind == "wav" else "audio/mpeg", sound)


def _objects(body: bytes) -> Iterator[Json]:
    """Yield the JSON objects that follow each other in `body`, with or without line breaks between."""
    text, decoder, at = body.decode("utf-8", "replace"), json.JSONDecoder(), 0
    while (at := text.find("{", at)) >= 0:
        try:
            piece, at = decoder.raw_decode(text, at)
        except ValueError:
            return
        yield piece


def _merged(body: Json, more: Json) -> Json:
    """Merge `more` into `body` at every depth, so that it can add to MiniMax's `voice_setting`."""
    merged = body | more
    for key, value in more.items():
        if isinstance(body.get(key), dict) and isinstance(value, dict):
            merged[key] = _merged(body[key], value)
    return merged


SYNTHESISERS: dict[str, Synthesiser] = {
    "openai": _openai,
    "mimo": _mimo,
    "minimax": _minimax,
    "volcengine": _volcengine,
    "gpt-sovits": _gpt_sovits,
}
