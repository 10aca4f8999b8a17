from ethik_widget.widget.table.messages import catalog as catalog
