"""A NoneBot plugin that posts what another process leaves in the file `job`."""

import asyncio
from pathlib import Path

from nonebot import get_bot, get_driver

tasks = []


async def work():
    job = Path("job")
    while True:
        await asyncio.sleep(0.05)
        if job.exists():
            words = job.read_text(encoding="utf-8")
            job.unlink()
            await get_bot().send_group_msg(group_id=20002, message=f"done: {words}")


@get_driver().on_startup
async def _():
    tasks.append(asyncio.create_task(work()))
