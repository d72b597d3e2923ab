from tests.rig.approval import results
from tests.rig.model import calls


def write(scene, name, text, encoding="utf-8"):
    (file := scene.rig.folder / "skills" / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode(encoding))


async def start(scene):
    scene.rig.document["skills"] = {"folders": ["skills"]}
    await scene.start()


async def test_a_skill_is_listed_once_by_its_description_and_read_on_demand(scene):
    write(
        scene,
        "a/SKILL.md",
        "\ufeff---\r\nname: 周报\r\ndescription: >\r\n  写周报\r\n  的时候\r\n---\r\n先列事项\r\n",
    )
    write(scene, "a/forms/short.md", "简版模板")
    write(scene, "a/.env", "KEY=1")
    write(scene, "notes.md", "别处的文件")
    await start(scene)
    await scene.ask()
    assert "- 周报: 写周报 的时候" in scene.last_prompt and "先列事项" not in scene.last_prompt

    tries = calls("onebot_skill", name="周报") + calls("onebot_skill", name="../a")
    for file in ("forms/short.md", "../notes.md", ".env"):
        tries += calls("onebot_skill", name="周报", file=file)
    skill, unknown, form, *refused = results(await scene.ask("写周报", tries))
    assert skill == {"text": "先列事项", "files": ["forms/short.md"]} and form == {"text": "简版模板"}
    assert "There are: 周报" in unknown["error"] and all(
        "outside the folder" in one["error"] for one in refused
    )
    assert scene.last_prompt.count("写周报 的时候") == 1


async def test_a_broken_skill_is_named_in_the_log_and_a_saved_one_applies_at_once(scene):
    write(scene, "bare/SKILL.md", "# no front matter")
    write(scene, "colon/SKILL.md", '---\ndescription: "when: asked\n---\n')
    write(scene, "old/SKILL.md", "---\ndescription: 写周报\n---\n", "gbk")
    await start(scene)
    await scene.ask()
    assert "bare" in await scene.rig.logs("must start with a `description:`")
    assert "colon" in await scene.rig.logs("is not YAML")
    assert "old" in await scene.rig.logs("is not UTF-8")
    write(scene, "colon/SKILL.md", '---\ndescription: "when: asked"\n---')
    await scene.ask()
    assert "- colon: when: asked" in scene.last_prompt


async def test_an_unquoted_colon_is_part_of_the_text(scene):
    fronts = {
        "a": "description: Use when: asked\nmetadata:\n  version: 1",
        "b": "description: Use when:\n  asked\nname: 'b'",
        "c": "description:\n  Use when: asked",
        "d": "hint: [file] [page]\ndescription: >\n  Use when: asked",
    }
    for name, front in fronts.items():
        write(scene, f"{name}/SKILL.md", f"---\n{front}\n---\n")
    await start(scene)
    assert (await scene.use("skill"))["text"].split("\n") == [f"{name}: Use when: asked" for name in fronts]
