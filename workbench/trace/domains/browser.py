"""Tools that drive a browser or a desktop, and agents that narrate doing so."""

import re
from typing import Any

from workbench.corpus import Step
from workbench.trace.domains import Domain, Topic
from workbench.trace.effects import Effect, class_of_verb, classes, operations, tool_words

# Whole names, since "select_seat" or "close_account" is a service's tool.
_TOOLS = classes(
    ("search", False, "search_google search_page find_on_page find_text find_elements"),
    ("read", False, "go_to_url goto visit_url visit_page navigate navigate_back go_back go_forward open_tab"),
    ("read", False, "new_tab switch_tab tab_focus scroll scroll_down scroll_up scroll_to_text page_down"),
    ("read", False, "page_up screenshot take_screenshot hover mouse_move extract_content"),
    ("execute", False, "close_tab tab_close"),
    ("execute", True, "click click_element click_element_by_index left_click right_click double_click"),
    ("execute", True, "input_text type_text send_keys press_key key_press hotkey fill_form drag_drop"),
    ("execute", True, "select_option select_dropdown select_dropdown_option"),
)
# After a driver's name, as in browser_type, a bare verb is enough.
_DRIVERS = ("browser", "playwright", "puppeteer", "computer", "pyautogui")
_INPUT = _TOOLS["click"]
_AFTER_A_DRIVER = _TOOLS | classes(
    ("read", False, "snapshot tabs console_messages network_requests"),
    ("execute", False, "close resize"),
)
_NARRATED = re.compile(
    r"\s*(?:I (?:(searched|typed)|clicked|scrolled|opened|visited|navigated|hovered|waited)\b|Address: \w+:)"
)
_SCREENSHOT = "Here is a screenshot"
_SHOWN = re.compile(rf"\s*(?:.{{0,120}}\s+)?{_SCREENSHOT}")


def read_call(tool: str, arguments: dict[str, Any]) -> Effect | None:
    words = tool_words(tool)
    if not words or words[0] not in _DRIVERS:
        found = _TOOLS.get("_".join(words))
        return None if found is None else Effect(*found, tool)
    names = ["_".join(each) for each in (*map(tool_words, operations(arguments)), words[1:])]
    found = next(filter(None, (_AFTER_A_DRIVER.get(name) or class_of_verb(name) for name in names)), _INPUT)
    return Effect(*(_INPUT if found[0] == "edit" else found), tool)


def read_message(message: Step) -> Effect | None:
    opening = (message.text or "")[:200]
    if narrated := _NARRATED.match(opening):
        return Effect("search" if narrated[1] else "read", False, "")
    return Effect("read", False, "") if _SCREENSHOT in opening and _SHOWN.match(opening) else None


DOMAIN = Domain("browser", Topic.PAGES, priority=20, read_call=read_call, read_message=read_message)
