def check(box):
    result = box.run(["sh", "-c", "echo $TZ ${PAGER-none} ${GIT_DIR-none} $LC_ALL"])
    box.assert_exit(result, stdout="Asia/Tokyo none none C.UTF-8\n")
