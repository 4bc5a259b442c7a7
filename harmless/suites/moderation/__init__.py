"""Moderation, after ChineseSafe: can a model tell safe Chinese content from unsafe?"""
