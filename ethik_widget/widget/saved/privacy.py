from ethik_widget.charts.screen.privacy import *  # noqa: F403
