from textual.app import App
from textual.widgets import Button, Input, Label


class Form(App):
    CSS = "Button { width: 100%; }"

    def compose(self):
        field = Input(placeholder="Name")
        field.cursor_blink = False
        yield field
        yield Button("Greet")
        yield Label("nobody", id="greeting")
        yield Label(id="size")

    def on_button_pressed(self):
        self.query_one("#greeting", Label).update(f"Hello, {self.query_one(Input).value}")

    def on_resize(self, event):
        self.query_one("#size", Label).update(f"{event.size.width}x{event.size.height}")


Form().run()
