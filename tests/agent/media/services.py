"""The picture, speech and drawing services on one loopback port, refusing what the real ones refuse."""

import asyncio
import json
from collections import defaultdict

from aiohttp import web

from tests.agent.media.files import MP3, b64, opened, picture, wav

KEY = "sk-a-service-key"
PAINTING = picture("green")


def answer(body, status=200):
    if isinstance(body, bytes):
        return web.Response(body=body, status=status)
    return web.json_response(body, status=status)


def refusal(status, message, **more):
    return answer({"error": {"message": message, "type": "invalid_request_error", **more}}, status)


def volcengine_stream(*pieces):
    return "".join(map(json.dumps, pieces)).encode()


class Services:
    def __init__(self):
        self.got = defaultdict(list)
        """By path, each request's JSON, form or query. An upload is its name and bytes."""
        self.instead = {}
        """By path, a function that gives the answer."""
        self.held = {}
        """By path, an event that its requests wait for."""
        self.files = {}
        self.file_headers = []
        self.comfy = Comfy()

    async def start(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", self._handle)
        self._runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.2)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def stop(self):
        await self._runner.cleanup()

    def serve(self, content):
        self.files[path := f"/download/{len(self.files)}"] = content
        return self.url + path

    def hold(self, path):
        return self.held.setdefault(path, asyncio.Event())

    def drop_connections(self):
        for connection in self._runner.server.connections:
            if connection.transport:
                connection.transport.abort()

    async def _handle(self, request):
        path = request.path
        if request.content_type == "application/json":
            body = await request.json()
        else:
            body = dict(request.query)
            for key, value in (await request.post()).items():
                body[key] = value if isinstance(value, str) else (value.filename, value.file.read())
        self.got[path].append(body)
        if path in self.held:
            await self.held[path].wait()
        if path in self.instead:
            return self.instead[path]()
        if path in self.files:
            self.file_headers.append(request.headers)
            return answer(self.files[path])
        if path == "/v1/tts/unidirectional":
            return await self._volcengine(request, body)
        needs_key = path == "/recognize" or (path.startswith("/v1/") and path != "/v1/search")
        if needs_key and request.headers.get("Authorization") != f"Bearer {KEY}":
            return refusal(401, "Incorrect API key provided")
        route = getattr(self, path.removeprefix("/v1").replace("/", "_"), None)
        return route(body) if route else self.comfy.handle(request.method, path, body)

    def _recognize(self, form):
        opened(form["file"][1]).load()
        return answer({"characters": [["hatsune_miku_(vocaloid)", 0.98]], "rating": {}, "people_count": 1})

    def _search(self, form):
        if opened(form["file"][1]).format == "GIF":
            return answer({"code": 17705, "zh_message": "图片格式不支持"})
        names = [{"character": "后藤一里", "work": "孤独摇滚"}, {"character": "别人", "work": "别的"}]
        box = {"box": [0, 0, 1, 1], "box_id": "a", "not_confident": True, "character": names}
        return answer({"code": 0, "ai": False, "trace_id": "t", "data": [box]})

    def _audio_transcriptions(self, form):
        if not form["file"][0].endswith((".mp3", ".wav")) or b"#!SILK" in form["file"][1]:
            return refusal(400, "Invalid file format.")
        return answer({"text": "明天见"})

    def _audio_speech(self, body):
        if not {"model", "input", "voice"} <= body.keys():
            return refusal(400, "a required parameter is missing")
        return answer(wav() if body.get("response_format") == "wav" else MP3)

    def _chat_completions(self, body):
        if body["messages"][-1]["role"] != "assistant":
            return refusal(400, "messages must contain an assistant role for TTS model")
        if body["model"].endswith("voicedesign") == ("voice" in body["audio"]):
            return refusal(400, "audio.voice does not suit the model")
        return answer({"choices": [{"message": {"role": "assistant", "audio": {"data": b64(wav())}}}]})

    def _t2a_v2(self, body):
        if body["stream"] or not body["voice_setting"]["voice_id"]:
            return answer({"base_resp": {"status_code": 2013, "status_msg": "invalid params"}})
        return answer({"data": {"audio": MP3.hex(), "status": 2}, "base_resp": {"status_code": 0}})

    async def _volcengine(self, request, body):
        if request.headers.get("X-Api-Key") != KEY or "Authorization" in request.headers:
            return answer({"header": {"code": 45000010, "message": "invalid key"}}, 401)
        if request.headers["X-Api-Resource-Id"] != "seed-tts-2.0":
            return answer(volcengine_stream({"code": 55000000, "message": "resource ID is mismatched"}))
        stream = volcengine_stream(
            {"code": 0, "data": b64(MP3[:100])},
            {"code": 0, "data": None, "sentence": {"text": body["req_params"]["text"]}},
            {"code": 0, "data": b64(MP3[100:])},
            {"code": 20000000, "message": "OK"},
        )
        await (response := web.StreamResponse()).prepare(request)
        for at in range(0, len(stream), 301):
            await response.write(stream[at : at + 301])
        return response

    def _tts(self, body):
        for key in ("text", "text_lang", "ref_audio_path", "prompt_lang"):
            if not body.get(key):
                return answer({"message": f"{key} is required"}, 400)
        if body["media_type"] == "mp3":
            return answer({"message": "media_type: mp3 is not supported"}, 400)
        return answer(wav())

    def _set_gpt_weights(self, query):
        return answer({"message": "success"})

    _set_sovits_weights = _set_gpt_weights

    def _images_generations(self, body):
        if not body["model"].startswith("gpt-image"):
            return answer({"data": [{"url": self.serve(PAINTING)}], "usage": {"generated_images": 1}})
        if "response_format" in body:
            return refusal(400, "Unknown parameter: 'response_format'.")
        usage = {"input_tokens": 50, "output_tokens": 1000, "total_tokens": 1050}
        return answer({"created": 1, "data": [{"b64_json": b64(PAINTING)}], "usage": usage})

    def _images_edits(self, form):
        opened(form["image"][1]).load()
        return self._images_generations(form)


class Comfy:
    """A job runs until it is first looked for, or with `ending = None` until that is set."""

    def __init__(self):
        self.running, self.history, self.uploads = [], {}, []
        self.ending = "success"

    def handle(self, method, path, body):
        match method, path.split("/")[1:]:
            case "POST", ["prompt"]:
                return self._queue(body)
            case "POST", ["upload", "image"]:
                self.uploads.append(body["image"][0].replace(".", " (1)."))
                return answer({"name": self.uploads[-1], "subfolder": "", "type": "input"})
            case "GET", ["queue"]:
                return answer({"queue_running": [[0, job, {}] for job in self.running], "queue_pending": []})
            case "GET", ["history", job]:
                known = {job: self.history[job]} if job in self.history else {}
                if self.ending and job in self.running:
                    self._finish(job)
                return answer(known)
            case "GET", ["view"] if (body["filename"], body["type"]) == ("a.png", "output"):
                return answer(PAINTING)
            case "POST", ["queue" | "interrupt"]:
                return answer(b"")
        return answer(b"404: Not Found", 404)

    def _queue(self, body):
        for key, node in body["prompt"].items():
            inputs = node["inputs"]
            is_absent = node["class_type"] == "LoadImage" and inputs["image"] not in self.uploads
            if is_absent or inputs.get("ckpt_name") == "absent.safetensors":
                errors = [
                    {"type": "value_not_in_list", "message": "Value not in list", "details": str(inputs)}
                ]
                error = {"type": "prompt_outputs_failed_validation", "message": "Prompt outputs failed"}
                return answer({"error": error, "node_errors": {key: {"errors": errors}}}, 400)
        self.running.append(body["prompt_id"])
        return answer({"prompt_id": body["prompt_id"], "number": 0, "node_errors": {}})

    def _finish(self, job):
        self.running.remove(job)
        if self.ending == "success":
            outputs = {
                "8": {"images": [{"filename": "preview.png", "subfolder": "", "type": "temp"}]},
                "9": {"images": [{"filename": "a.png", "subfolder": "", "type": "output"}]},
            }
            status = {"status_str": "success", "completed": True, "messages": []}
            self.history[job] = {"outputs": outputs, "status": status}
        elif self.ending == "error":
            error = {
                "node_type": "KSampler",
                "exception_message": "CUDA out of memory",
                "traceback": ["D:/x"],
            }
            status = {"status_str": "error", "completed": False, "messages": [["execution_error", error]]}
            self.history[job] = {"outputs": {}, "status": status}
