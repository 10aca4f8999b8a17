from ethik_widget.charts.wording import *  # noqa: F403
