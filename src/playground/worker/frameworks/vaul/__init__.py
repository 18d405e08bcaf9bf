"""Vaul."""

GUIDE_ADVICE = [
    (
        r"Toolkit\.__init__\(\) (got an unexpected keyword argument|takes 1 positional)",
        "Vaul's guide shows Toolkit(name=...), but its Toolkit takes no arguments. Write `Toolkit()`.",
    ),
    (
        r"'Toolkit' object has no attribute 'add_tool'",
        "Vaul's guide shows add_tool, but the package has none. Write `toolkit.add(tool)` or `toolkit.add_tools(...)`.",
    ),
]
