"""What is shown for a state: the views, the side panel and the captions. It needs no widget."""
