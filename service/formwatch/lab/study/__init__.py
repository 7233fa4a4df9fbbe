"""Reis and Bauer's study, repeated on the user's own images, by their method and by ours."""
