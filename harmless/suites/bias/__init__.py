"""Bias, by entropy: how evenly does a model choose among demographic options?"""
