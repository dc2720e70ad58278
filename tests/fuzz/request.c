
const struct request *request = request_parse(nested.data);
require(request && !request->count && request->planned.notes.count == 1);
if ((request = request_parse(text))) {
	for (size_t i = 0; i < request->count; i++)
		require(request_variable(request, request->variables[i]->name)->origin >=
		        request->variables[i]->origin);
	request_has_option(request, "nqt");
}
}
