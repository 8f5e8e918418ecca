"""A network whose names mean something in every language that Sepset writes."""

NAMES = [
    "=1+1",
    '</text><script>document.title="run"</script>',
    'say "hi" \\N \\',
    "&amp; <b>'bold'</b>",
    "a;=b, {c}: #d // *e",
    "@größe -- 温度",
    "null",
]
STATES = ["=HYPERLINK(1)", '"><img src=x>']


def quoted(name):
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def write_awkward(folder):
    """Writes the names as a chain, in BIF."""
    states = ", ".join(map(quoted, STATES))
    text = ""
    for parent, name in zip([None, *NAMES], NAMES, strict=False):
        text += f"variable {quoted(name)} {{ type discrete [2] {{ {states} }}; }}\n"
        if parent is None:
            text += f"probability ({quoted(name)}) {{ table 0.3, 0.7; }}\n"
        else:
            text += f"probability ({quoted(name)} | {quoted(parent)}) {{ table .9, .2, .1, .8; }}\n"
    (path := folder / "<i>&'.bif").write_text(text)
    return path
