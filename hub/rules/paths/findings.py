"""Says why a bot's file did not reach QQ, and what to do about it."""

from hub.findings import Finding
from hub.onebot.paths import FilePath
from hub.rules.paths.folders import Place
from hub.rules.paths.reading import CAUSES, Cause
from hub.terminal import printable
from storage.encoding import display_json
from storage.translatable import msg


def not_found_upstream(link: str, path: FilePath, is_here: bool) -> Finding:
    """Return the finding for a path in no named folder. `is_here` says whether the hub can read the file."""
    file, folder = _shown(path), _quoted(path.parent)
    if is_here:
        text = msg("upstream cannot find {file}, but the hub can read it", file=file)
        setting = f"carry_files = [{folder}]"
        cure = msg("If the bot may post all that is in that folder, give the link {setting}", setting=setting)
        return Finding("warning", link, text, cure, code="file_not_at_upstream")
    text = msg(
        "neither upstream nor the hub can read {file}. "
        "The bot has another machine, container or user, or has deleted the file",
        file=file,
    )
    carry, map_it = (f'{key} = {{ {folder} = "..." }}' for key in ("carry_files", "map_paths"))
    cure = msg(
        "Share that folder with the hub and give the link {carry}, or with the implementation and give it "
        "{map}, with its path there for the dots. Or have the bot send base64://",
        carry=carry,
        map=map_it,
    )
    return Finding("warning", link, text, cure, code="file_only_at_bot")


def wrongly_mapped(link: str, place: Place) -> Finding:
    text = msg(
        "upstream cannot find {to}, which map_paths made of {file}",
        to=printable(place.mapped),
        file=_shown(place.path),
    )
    cure = msg(
        "Mount the bot's {folder} on the implementation's machine as {to}, or correct map_paths",
        folder=_shown(place.folder.path),
        to=place.folder.to,
    )
    return Finding("warning", link, text, cure, code="file_wrongly_mapped")


def not_carried(link: str, place: Place, cause: Cause) -> Finding:
    text = msg("{file} was not carried: {cause}", file=_shown(place.path), cause=CAUSES[cause])
    return Finding("warning", link, text, _cure(place, cause), code="file_not_carried")


def _cure(place: Place, cause: Cause) -> str:
    folder, to = _shown(place.folder.path), place.folder.to
    match cause:
        case "no_folder" | "missing":
            return msg(
                "Mount the bot's {folder} on the hub's machine as {to}, or correct carry_files",
                folder=folder,
                to=to,
            )
        case "denied":
            return msg("Let the hub's user read {to} and the files that the bot makes there", to=to)
        case "too_large":
            return msg("Share the folder with the implementation, and use map_paths for it")
    return msg("See the bot's log for the plugin that sent it")


def _shown(path: FilePath) -> str:
    return printable(str(path))


def _quoted(path: FilePath) -> str:
    """Return the path as a TOML string."""
    return f"'{text}'" if "'" not in (text := _shown(path)) else display_json(text)
