"""The colours that charts and widgets share. Apart from the charts, so that it needs no Altair."""

BLUE, PASSED, FAILED, GREY = "#2667d9", "#3a9d6e", "#d6534a", "#a9b1be"
CATEGORIES = [BLUE, "#dd8129", PASSED, "#8a5cd0", "#c9437e", "#2a9db5", "#a38a1f", "#8c6248", "#6f7fe8"]
ORDERED = ["#a8c4f2", "#6f9be8", BLUE, "#143a7d"]
