// Applies the saved light or dark choice. A classic script, so that it runs before the first paint.
document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";
