// Runs first and alone: in a file that was cut short, the rest of the script never arrives.
addEventListener("DOMContentLoaded", () => {
	if (!document.getElementById("end"))
		document.body.replaceChildren(Object.assign(document.createElement("p"), {
			id: "loading",
			className: "empty",
			textContent: "This profile cannot be shown: the file is incomplete. Copy or export it again.",
		}));
});
