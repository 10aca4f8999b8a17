from ethik_widget.charts.screen.state import *  # noqa: F403
