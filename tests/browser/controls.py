"""The controls that both widgets and the saved page share."""


def choose_indicator(root, name):
    root.get_by_label("Indicator:").click()
    root.get_by_label("Search indicators").fill(name)
    root.get_by_label("Search indicators").press("Enter")
