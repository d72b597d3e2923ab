from tests.onebot_hub.tui.driving import inspecting

__all__ = ["inspecting"]
