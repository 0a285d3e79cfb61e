"""The local page's side of the controller: who may come in, and what each view is made from."""
