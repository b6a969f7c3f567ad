// The content of a document that is a PDF, as a data URL. Empty for any other document.
async () => {
  if (document.contentType !== "application/pdf") return "";
  const response = await fetch(location.href, { cache: "force-cache" });
  const reader = new FileReader();
  reader.readAsDataURL(await response.blob());
  await new Promise((resolve) => (reader.onloadend = resolve));
  return reader.result;
}
