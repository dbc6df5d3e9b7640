EXTRA_DIST += packaging/build packaging/debian

dist_bashcompletion_DATA = packaging/bash/judder

# bash-completion loads the file that has the command's name.
install-data-hook:
	ln -sf judder "$(DESTDIR)$(bashcompletiondir)/judderd"

uninstall-hook:
	rm -f "$(DESTDIR)$(bashcompletiondir)/judderd"
